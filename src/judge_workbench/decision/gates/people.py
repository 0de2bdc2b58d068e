"""People outrank the judge: hold a gate that rests on verdicts against the labels of its runs.

Labels can fail such a gate, or hold it back. They never pass it: a gate on `.corrected` does that.
"""

from collections.abc import Sequence

import numpy as np

from judge_workbench.decision.gates import wording
from judge_workbench.decision.gates.checks import GateFindings, Measurement, check_never
from judge_workbench.decision.gates.limits import Limits, SampleSize, check_limits
from judge_workbench.decision.gates.result import Bounds, GateCheck
from judge_workbench.decision.policy import Gate
from judge_workbench.records import MetricKey
from judge_workbench.records.estimate import Decision
from judge_workbench.scoring.comparison import Places, pairing
from judge_workbench.scoring.comparison.findings import changes_by_people
from judge_workbench.scoring.comparison.sides import Side, sides_of
from judge_workbench.scoring.evidence import Drift, drift_between, shift_in
from judge_workbench.scoring.people import LabelEstimate
from judge_workbench.stats.arrays import Flags


def heed_labels_on_event(
    gate: Gate, measure: Measurement, happened: Flags, places: Sequence[int], finding: GateFindings
) -> None:
    """An occurrence that a person saw needs no trust in the judge."""
    seen = np.zeros_like(happened)
    for name, labelled in measure.by_people.items():
        if _stands_alone(measure, name):
            seen[labelled.owners[labelled.by_people]] = True
    if measure.support.refusals and (happened & seen)[list(places)].any():
        own = measure.overruled
        found = check_never(gate, own.gated, happened & seen, places, own.counts(places))
        finding.checks.insert(0, found.model_copy(update={"reason": f"By people's labels: {found.reason}"}))


def heed_labels_on_level(
    allowed: Limits, measure: Measurement, places: Sequence[int], finding: GateFindings
) -> None:
    gated, runs = measure.gated, measure.gated.scored.flags(places)
    for name, labelled in measure.by_people.items():
        for sample in [] if measure.by_labels else labelled.samples(runs):
            if figure := sample.figure(runs):
                _weigh(allowed, figure, measure, name, finding)
        if finding.status is Decision.PASS and allowed.status(*labelled.certain(runs)) is Decision.FAIL:
            reason = "People's labels fail it whatever the unlabelled runs are, with those outside the draw."
            finding.block("evidence", f"{reason} Draw more with `judge label`.")
    if (
        finding.status is Decision.PASS
        and not gated.is_corrected
        and (own := measure.overruled) is not measure
    ):
        found = own.check(allowed, places, own.counts(places))
        if found.status is not Decision.PASS:
            figure_ = wording.shown(found.estimate, gated.unit)
            reason = f"With people's labels in the place of the judge's verdicts it is {figure_}"
            finding.block("evidence", f"{reason}, and the policy asks for {allowed}.")


def heed_labels_on_change(
    gate: Gate, before: Measurement, after: Measurement, places: Places, finding: GateFindings
) -> None:
    if after.by_labels and before.by_labels:
        return
    if doubts := [] if after.support.refusals else _doubts_on_a_difference(before, after):
        finding.block("evidence", *doubts)
        finding.checks = [each.withheld() if each.kind == "change" else each for each in finding.checks]
    if not (places[0] and (labelled := after.by_people | before.by_people)):
        return
    scored = before.gated.scored, after.gated.scored
    sides = sides_of(*scored, pairing(*scored, places))
    allowed = Limits.on_change(gate, after.gated)
    for name in labelled:
        old, new = before.by_people.get(name), after.by_people.get(name)
        figures = changes_by_people(sides, old, new) if old and new else []
        for figure in figures:
            _weigh(allowed, figure, after, name, finding)
        ends = [Bounds.around(each.estimate) for each in figures]
        is_cleared = ends and all(
            each and allowed.status(each.low, each.high) is Decision.PASS for each in ends
        )
        if name in after.gated.rubrics and not is_cleared:
            _weigh_shifts(allowed, (before, after), sides, name, finding)


def check_slice_calibration(measure: Measurement, places: Sequence[int], finding: GateFindings) -> None:
    """A slice can be far from the calibration while the whole is not."""
    scored = measure.gated.scored
    if finding.status is not Decision.PASS or measure.by_labels or len(places) == len(scored.runs):
        return
    for name in measure.gated.rubrics:
        evidence = scored.evidence[name].on_part([scored.runs[at] for at in places])
        if evidence.trust == "out-of-range":
            finding.block("evidence", f"The judge of {name} {evidence.objection}.")


def _doubts_on_a_difference(before: Measurement, after: Measurement) -> list[str]:
    old, new, found = before.gated.scored, after.gated.scored, []
    for name in (each for each in after.gated.rubrics if each in old.evidence):
        earlier = old.evidence[name].under(new.evidence[name], old.runs)
        if moved := drift_between(old.evidence[name], new.evidence[name]):
            side = ("In the baseline", "In these results")[moved[0]]
            found.append(f"{side}, {moved[1]}. Label both sides, and gate on {MetricKey(name).corrected}.")
        elif earlier.trust in ("untrusted", "out-of-range") and not after.gated.is_corrected:
            found.append(f"In the baseline: The judge of {name} {earlier.objection}.")
    return found


def _weigh_shifts(
    allowed: Limits,
    measures: tuple[Measurement, Measurement],
    sides: tuple[Side, Side],
    rubric: str,
    finding: GateFindings,
) -> None:
    """An error that labels show on one side, and not on the other, may be hiding a change of its size."""
    passed = [
        at for at, each in enumerate(finding.checks) if (each.kind, each.status) == ("change", Decision.PASS)
    ]
    if not passed or (bounds := finding.checks[passed[0]].bounds) is None:
        return
    shifts = [_sure_shifts(measures[at], sides[at], sides[1 - at], rubric) for at in (0, 1)]
    for at, sign, where in ((1, -1, "In these results"), (0, 1, "In the baseline")):
        for moved in shifts[at]:
            if any((each.shift.value or 0) * (moved.shift.value or 0) > 0 for each in shifts[1 - at]):
                continue
            low, high = measures[at].by_people[rubric].ends
            hidden = [sign * (high - low) * (each or 0) for each in (moved.shift.low, moved.shift.high)]
            if allowed.status(bounds.least + min(hidden), bounds.most + max(hidden)) is not Decision.PASS:
                finding.checks[passed[0]] = finding.checks[passed[0]].withheld()
                reason = f"The judge passes it. {where}, {moved}, and the policy allows {allowed}."
                cure = f"Label both sides, and gate on {_corrected(measures[1], rubric)}."
                finding.block("evidence", f"{reason} {cure}")
                return


def _sure_shifts(measure: Measurement, own: Side, other: Side, rubric: str) -> list[Drift]:
    """From the gap that the other side is taken to have: its calibration's, or else this side's."""
    labelled, gated = measure.by_people.get(rubric), measure.gated
    if labelled is None or measure.by_labels or not (people := own.scored.evidence[rubric].people):
        return []
    calibrations = (side.scored.evidence[rubric].calibrated for side in (other, own))
    calibrated, key = next(filter(None, calibrations), None), str(gated.key.raw)
    found = (
        shift_in(key, people, each, own.flags, calibrated, is_lower_better=gated.better == "lower")
        for each in labelled.samples(own.flags)
    )
    return [each for each in found if each and each.shift.excludes(0)]


def _corrected(measure: Measurement, rubric: str) -> str:
    gated = measure.gated
    return str((gated.key if gated.origin.name == rubric else MetricKey(rubric)).corrected)


def _stands_alone(measure: Measurement, rubric: str) -> bool:
    """Whether one rubric's labels settle the metric, with no doubtful judge of another rubric in it."""
    others = (measure.gated.scored.evidence[each] for each in measure.gated.rubrics if each != rubric)
    return all(
        not each.objection or (each.people and each.people.sampling.kind == "census") for each in others
    )


def _weigh(
    allowed: Limits, figure: LabelEstimate, measure: Measurement, rubric: str, finding: GateFindings
) -> None:
    estimate, bounds = figure.estimate, Bounds.around(figure.estimate)
    if bounds is None:
        return
    status, kind = allowed.status(bounds.low, bounds.high), allowed.kind
    shown = wording.shown(estimate, allowed.unit, change=allowed.of_change)
    lead = f"By people's labels it {'changed by' if allowed.of_change else 'is'} {shown}"
    if status is Decision.FAIL and figure.is_sample and _stands_alone(measure, rubric):
        found = check_limits(allowed, estimate, bounds, SampleSize(estimate.n, "label"), lead)
        if not any((e.kind, e.labels_of) == (kind, rubric) for e in finding.checks):
            finding.checks.insert(0, found.model_copy(update={"labels_of": rubric}))
        return
    cure = (
        f"Gate on {_corrected(measure, rubric)}, or label more."
        if figure.is_sample
        else "Nothing says that the labelled runs stand for the rest: draw as many with `judge label`."
    )
    for at, judged in enumerate(finding.checks):
        if judged.kind != kind or judged.labels_of is not None:
            continue
        if judged.status is Decision.FAIL and status is Decision.PASS and figure.is_sample:
            finding.checks[at] = judged.withheld()
            finding.block("evidence", f"The judge fails it. {lead}, which passes. {cure}")
        elif judged.status is Decision.PASS and _holds_back(allowed, figure, bounds, judged):
            finding.checks[at] = judged.withheld()
            reason = (
                f"The judge passes it. {lead}, and the policy {'allows' if allowed.of_change else 'asks for'}"
            )
            finding.block("evidence", f"{reason} {allowed}. {cure}")


def _holds_back(allowed: Limits, figure: LabelEstimate, bounds: Bounds, judged: GateCheck) -> bool:
    """Whether labels that don't settle a gate still stand against the judge's pass."""
    value, own = bounds.least, judged.estimate.value
    if own is None or allowed.status(bounds.low, bounds.high) is Decision.FAIL:
        return True
    # A difference between two draws is too noisy for its value alone to count.
    if figure.is_sample and not allowed.of_change and allowed.status(value, value) is Decision.FAIL:
        return True
    end = bounds.low if value < own else bounds.high
    return figure.contradicts(own) and allowed.status(end, end) is Decision.FAIL
