"""A judge's own pass threshold, as a re-mapping of its verdicts that keeps what it first said.

No prompt mentions the threshold, so changing it buys no call.
"""

import math
from dataclasses import replace

from judge_workbench.errors import InputError
from judge_workbench.records import Judgement, Scale, Status, Value, Verdicts, digest
from judge_workbench.rubrics import Rubric
from judge_workbench.rubrics.tuned import Threshold

_NO_PROBABILITY = "The rubric's threshold is on the probability of passing, and this verdict has none."


def threshold_for(rubric: Rubric | None, judge: str) -> Threshold | None:
    threshold = rubric.thresholds.get(judge) if rubric else None
    if rubric and threshold and threshold.pass_at != rubric.scale.pass_at:
        raise InputError(
            f"--pass-at {rubric.scale.pass_at}: the threshold for {judge} in {rubric.name} is for the pass "
            f"mark {threshold.pass_at}. Leave the flag out, or use a rubric without `thresholds`."
        )
    return threshold


def under_threshold(verdicts: Verdicts, rubric: Rubric | None) -> Verdicts:
    """The opinions under the rubric's threshold for their judge, in place of any that they had before."""
    verdicts = as_first_said(verdicts)
    judge, threshold = verdicts.judge, threshold_for(rubric, verdicts.judge.name)
    if rubric is None or threshold is None:
        return verdicts
    if judge.pass_fail_only and threshold.grade is not None:
        raise InputError(f"{judge.name} gives no grades, so its threshold must be a `probability`.")
    scale, stated = judge.answers_on(rubric.scale), threshold.to_dict()
    # Steps have a scale of their own.
    found = {
        key: remapped(each, threshold, scale, units=not rubric.steps)
        for key, each in verdicts.judgements.items()
    }
    setup = judge.setup | {"threshold": stated, "without_threshold": judge.fingerprint}
    return Verdicts(replace(judge, fingerprint=digest([judge.fingerprint, stated], 16), setup=setup), found)


def as_first_said(verdicts: Verdicts) -> Verdicts:
    setup = dict(verdicts.judge.setup)
    if setup.pop("threshold", None) is None:
        return verdicts
    judge = replace(verdicts.judge, fingerprint=setup.pop("without_threshold"), setup=setup)
    return Verdicts(judge, {key: _restored(each) for key, each in verdicts.judgements.items()})


def remapped(judgement: Judgement, threshold: Threshold, scale: Scale, *, units: bool = False) -> Judgement:
    """Repeats stay as they were said: the threshold applies to their vote, or their mean probability."""
    if units and judgement.units:
        judgement = replace(judgement, units=tuple(remapped(u, threshold, scale) for u in judgement.units))
    said = judgement.verdict
    if said is None:
        return judgement
    if threshold.grade is not None:
        verdict = _by_grade(said, threshold.grade, scale)
    elif judgement.probability is None:
        return replace(
            judgement, status=Status.NO_PROBABILITY, verdict=None, said=said, problem=_NO_PROBABILITY
        )
    else:
        passes = judgement.probability >= (threshold.probability or 0)
        verdict = said if passes == scale.passes(said) else nearest_grade(scale, passing=passes)
    return judgement if verdict == said else replace(judgement, verdict=verdict, said=said)


def nearest_grade(scale: Scale, *, passing: bool) -> Value:
    """The value next to the pass mark, on that side of it."""
    mark = scale.pass_at
    if mark is None:
        raise ValueError("this scale has no pass mark")
    if passing:
        return mark
    if scale.kind == "interval":
        return scale.value_at(math.nextafter(scale.position(mark), -math.inf))
    return scale.value_at(scale.position(mark) - 1)


def _by_grade(said: Value, least: Value, scale: Scale) -> Value:
    passes = scale.position(said) >= scale.position(least)
    if scale.kind == "interval":
        # Each side is stretched to put the threshold on the pass mark, so that scores keep their order.
        end, mark = float(scale.ranked[passes]), float(nearest_grade(scale, passing=True))
        room = float(least) - end
        said = round(end + (mark - end) * (float(said) - end) / room, 6) if room else end
    return said if passes == scale.passes(said) else nearest_grade(scale, passing=passes)


def _restored(judgement: Judgement) -> Judgement:
    if judgement.units:
        judgement = replace(judgement, units=tuple(map(_restored, judgement.units)))
    if judgement.said is None:
        return judgement
    return replace(judgement, status=Status.SCORED, verdict=judgement.said, said=None, problem=None)
