"""One rubric in the score summary: the judge's figures, the corrected ones, and its calibration."""

import shlex
from collections.abc import Callable
from functools import partial
from typing import Any

from judge_workbench.errors import counted
from judge_workbench.records import Scale
from judge_workbench.records.scale import ZERO_OR_ONE
from judge_workbench.report.blocks import Block, Table, Text, caveats, number, percent, rate, sentence
from judge_workbench.report.common import (
    VERDICT_TONES,
    changed_requirements,
    loose_ends,
    setup_warnings,
    why_unscored,
)
from judge_workbench.report.steps import shortened_runs, unscored_steps
from judge_workbench.scoring.corrected import SUFFIX

Estimates = dict[str, dict[str, Any]]

_CHOSEN = {
    "stratified": "of a stratified draw",
    "ppi++": "of a random sample (PPI++)",
}


def whose(about: dict[str, Any]) -> str:
    """Who the corrected figure speaks for."""
    others = [{"model": "model-made"}.get(each, each) for each in about["sources"] if each != "human"]
    return f"by the {' and '.join(others)} labels" if others else "by people's labels"


def leads(rubric: dict[str, Any], estimates: Estimates) -> bool:
    """Whether labels of these runs give a figure, which then comes before the judge's."""
    about = rubric.get("corrected")
    return bool(about and estimates[about["metric"]]["value"] is not None and not about.get("what_if"))


def corrected_blocks(
    about: dict[str, Any], estimates: Estimates, show: Callable[..., str], *, has_judge: bool = True
) -> list[Block]:
    estimate = estimates[about["metric"]]
    if estimate["value"] is None:
        return [Text(f"No corrected figure: {estimate['reason'].rstrip('.')}.", "warning")]
    blocks: list[Block] = (
        _carried(about, estimate, show)
        if about["estimator"] == "rogan-gladen"
        else _from_labels(about, show, has_judge)
    )
    if about["assumptions"]:
        blocks.append(Text(f"It assumes that {'; and that '.join(about['assumptions'])}.", "quiet"))
    return blocks


def _carried(about: dict[str, Any], estimate: dict[str, Any], show: Callable[..., str]) -> list[Block]:
    rates = about["error_rates"]
    lead = "Corrected by the judge's error rates (Rogan-Gladen):"
    if about.get("what_if"):
        lead = f"What if the judge errs here as in its calibration? Then {show(estimate)} pass. There"
    return [
        Text(
            f"{lead} it passes "
            f"{show(rates['sensitivity'])} of good runs, and fails {show(rates['specificity'])} of bad ones. "
            "`judge label` on these runs gives an interval that doesn't rest on them."
        )
    ]


def _from_labels(about: dict[str, Any], show: Callable[..., str], has_judge: bool) -> list[Block]:
    sampling, labelled = about["sampling"], counted(about["labelled"], "labelled run")
    if not has_judge:
        chosen = "Every run has a label" if about["estimator"] == "census" else f"From a sample of {labelled}"
        blocks: list[Block] = [Text(f"{chosen}, and no judge has scored them.")]
    elif about["estimator"] == "census":
        blocks = [Text("Every run has a label, so the judge plays no part in that figure.")]
    else:
        worth = f"; one label did the work of {about['worth']:.1f}" if about["worth"] else ""
        pooled = " and a random sample" * ("pooled" in sampling)
        line = f"Corrected by the {labelled} {_CHOSEN[about['estimator']]}{pooled}{worth}."
        blocks = [Text(f"{line} For just these runs it is {show(about['these_runs'])}.")]
    if left := sampling.get("not_reached"):
        blocks.append(Text(f"{counted(left, 'drawn run')} still to label: `judge label` resumes.", "warning"))
    if about["passed_over"]:
        blocks.append(
            Text(
                f"{counted(about['passed_over'], 'run')} with no settled label (skipped, can't tell, or no "
                "majority) could be anything, and the interval allows for that. If like the rest: "
                f"{show(about['if_passed_over_are_alike'])}.",
                "warning",
            )
        )
    if outside := sampling.get("outside"):
        blocks.append(
            Text(sentence(f"left out: {counted(outside, 'labelled run')} outside the draw"), "quiet")
        )
    return blocks


_TITLES = {
    "mean": "mean grade",
    "expected": "mean grade, weighted by label probabilities",
    "units": "passages or claims that pass",
    "wrong_steps": "steps that are wrong",
    "first_wrong=first": "runs that go wrong at the agent's first step",
    "first_wrong=middle": "runs that first go wrong midway",
    "first_wrong=last": "runs that first go wrong at its last step",
    "first_wrong=none": "runs with no wrong step",
}
_ADVICE = {
    "trusted": "The interval leaves out the judge's own errors.",
    "untrusted": "Don't quote this number as the true rate.",
    "inconclusive": "This number isn't known to be sound.",
}


def rubric_blocks(name: str, rubric: dict[str, Any], estimates: dict[str, Any]) -> list[Block]:
    """A corrected figure leads where there is one. `estimates` are all those of the summary."""
    lead = next(judge for judge in rubric["judges"] if judge["name"] == rubric["judge"])
    metrics, counts = lead["metrics"], lead["counts"]
    scored = f"{counts['scored']:,} of {counted(counts['items'], 'run')} scored"
    if without := counts.get("not_applicable"):
        scored += f", and it doesn't apply to {without:,} more"
    about, raw = rubric.get("corrected"), headline_of(name, metrics, rubric["scale"])
    corrected = {key: estimates[key + SUFFIX] for key in metrics if key + SUFFIX in estimates}
    is_corrected = leads(rubric, estimates)
    basis = corrected_blocks(about, estimates, partial(figure, about["metric"])) if about else []
    blocks: list[Block] = [Text(f"{name}: {raw}", "strong"), Text(f"Judged by {_named(lead)}; {scored}.")]
    if about and is_corrected:
        headline = headline_of(name, {name: metrics[name]} | corrected, rubric["scale"])
        blocks = [
            Text(f"{name}, {whose(about)}: {headline}", "strong"),
            *basis,
            Text(f"The judge alone, {_named(lead)}: {raw}; {scored}."),
        ]
    blocks += direction_notes(name, rubric["scale"])
    if counts["unscored"]:
        line = f"Unscored: {why_unscored(lead)}."
        if lead["bounds"]:
            line += " Over all the runs, the rate is between {} and {}.".format(*map(percent, lead["bounds"]))
        blocks.append(Text(line, "warning"))
    blocks += [*shortened_runs(lead), *unscored_steps(lead)]
    more = is_corrected and any(key != name for key in corrected)
    others = [
        [
            _TITLES.get(key.removeprefix(f"{name}."), key.removeprefix(f"{name}=")),
            figure(key, each),
            _n(each),
            *([f"corrected: {figure(key, corrected[key])}" if key in corrected else ""] * more),
        ]
        for key, each in metrics.items()
        if key != name
    ]
    if others:
        blocks.append(Table([""] * len(others[0]), others))
    if len(rubric["judges"]) > 1:
        blocks.append(_judges(name, rubric["judges"]))
    blocks += [block for judge in rubric["judges"] for block in setup_warnings(judge)]
    # The note on the direction has said why there is no pass rate.
    own = {key: each for key, each in metrics.items() if key != name or rubric["scale"].get("better", True)}
    blocks += caveats(
        [*own.items(), *((key + SUFFIX, each) for key, each in corrected.items() if is_corrected)]
    )
    return [*blocks, *standing_blocks(rubric, is_corrected), *([] if is_corrected else basis)]


def standing_blocks(rubric: dict[str, Any], is_corrected: bool) -> list[Block]:
    state, about = rubric["calibration"], rubric.get("calibrated", {})
    if parts := rubric.get("calibrated_only_on"):
        return [
            Text(
                f"NOT CALIBRATED  Its calibration rests on {parts}s, and says nothing of its verdicts on "
                "whole runs. Label runs too, and use `judge calibrate --level run`.",
                "warning",
            )
        ]
    if state == "none":
        return [
            Text(
                "NOT CALIBRATED  Nobody has checked this judge against people: see `judge calibrate`.",
                "warning",
            )
        ]
    origin = f"the calibration of {about['date']} on {about['data']}"
    if state == "stale":
        # Any other cache may hold all of the old snapshot's answers, and never hear of the new one.
        cure = "Calibrate again" + ", with the cache that scored these runs or a new --cache" * (
            "new_snapshot" in about
        )
        return [
            Text(
                f"STALE  Since {origin}, this has changed: {'; '.join(about['changed'])}. {cure}.",
                "warning",
            )
        ]
    if state == "revoked":
        advice = "Go by the labels" if is_corrected else "Don't quote this number as the true rate"
        reason = about["revoked"]["reason"]
        return [Text(f"REVOKED  For these runs, {origin} doesn't hold: {reason}. {advice}.", "bad")]
    if state == "out-of-range":
        advice = "Go by the labels, or calibrate on them" if is_corrected else "Label some with `judge label`"
        far = "; ".join(about["far"])
        return [Text(f"OUT-OF-RANGE  These runs are far from those of {origin}: {far}. {advice}.", "warning")]
    advice = _ADVICE[state]
    if is_corrected:
        advice = (
            "The corrected figure allows for its errors"
            + "; don't quote its own" * (state != "trusted")
            + "."
        )
    blocks: list[Block] = [
        Text(f"{state.upper()}  in {origin}{loose_ends(about)}. {advice}", VERDICT_TONES[state])
    ]
    blocks += [Text(reason) for reason in about["reasons"] if state != "trusted"]
    if about["unlike"]:
        blocks.append(
            Text(f"These runs look unlike those calibrated on: {'; '.join(about['unlike'])}.", "warning")
        )
    return blocks + changed_requirements(about["overrides"])


def headline_of(name: str, metrics: dict[str, Any], scale: dict[str, Any]) -> str:
    if scale["kind"] == "nominal":
        return "the share of each class"
    if metrics[name]["value"] is None:
        mean = metrics.get(f"{name}.mean", metrics[name])
        return "no result" if mean["value"] is None else f"the mean grade is {number(mean, 2)}"
    if scale["kind"] == "pairwise":
        return f"output a wins {rate(metrics[name])}, with a tie as half a win"
    side = "under" if Scale.from_dict(scale).direction == "lower" else "better"
    mark = "" if scale["kind"] == "binary" else f" at {scale['pass_at']} or {side}"
    return f"{rate(metrics[name])} pass{mark}"


def direction_notes(name: str, stored: dict[str, Any]) -> list[Block]:
    scale, quoted = Scale.from_dict(stored), shlex.quote(name)
    if scale.direction is None:
        flags = f"--lower-is-better {quoted} or --higher-is-better {quoted}"
        cure = (
            f"For a pass rate, add {flags}"
            if scale == ZERO_OR_ONE
            else f"Add {flags}, and --pass-at for a pass rate"
        )
        return [Text(f"Nothing says which way is better. {cure}.", "warning")]
    if scale.better == "lower":
        return [Text("Lower is better" + (": 1, yes and true fail." if scale.kind == "binary" else "."))]
    return []


def _named(judge: dict[str, Any]) -> str:
    return (
        f"a panel of {', '.join(judge['setup']['members'])}"
        if judge["kind"] == "panel"
        else str(judge["name"])
    )


def figure(key: str, estimate: dict[str, Any]) -> str:
    return (
        number(estimate, 2) if key.removesuffix(SUFFIX).endswith((".mean", ".expected")) else rate(estimate)
    )


def _n(estimate: dict[str, Any]) -> str:
    return f"n = {estimate['n']:,}" if "n" in estimate else ""


def main_metric(name: str, metrics: dict[str, Any]) -> str:
    key = f"{name}.mean" if metrics[name]["value"] is None and f"{name}.mean" in metrics else name
    return figure_of(key, metrics)


def figure_of(key: str, metrics: dict[str, Any]) -> str:
    return figure(key, metrics[key])


def _judges(name: str, judges: list[dict[str, Any]]) -> Table:
    rows = [
        [each["name"], main_metric(name, each["metrics"]), f"{each['counts']['unscored']:,}"]
        for each in judges
    ]
    return Table(["judge", name, "unscored"], rows)


Record = dict[str, Any]

_UNDEFINED = {"value": None}


def people_blocks(name: str, about: Record, estimates: Record) -> list[Block]:
    """`estimates` are all those of the summary."""
    basis, labelled = about["corrected"], counted(about["labelled"], "labelled run")
    main = estimates[basis["metric"]]
    if main["value"] is None:
        passing = "" if about["passed"] is None else f", of which {about['passed']:,} pass"
        return [
            Text(f"{name}, {whose(about)}: {labelled}{passing}", "strong"),
            Text(f"No figure for all the runs: {main['reason'].rstrip('.')}.", "warning"),
        ]
    own = {key.removesuffix(SUFFIX): estimates[key] for key in about["metrics"]}
    headline = headline_of(name, {name: _UNDEFINED} | own, about["scale"])
    rows = [
        ["mean grade" if key == f"{name}.mean" else key.removeprefix(f"{name}="), figure(key, each)]
        for key, each in own.items()
        if key != name and (len(own) > 1 or about["scale"]["kind"] == "nominal")
    ]
    details = corrected_blocks(basis, estimates, partial(figure, basis["metric"]), has_judge=False)
    return [
        Text(f"{name}, {whose(about)}: {headline}", "strong"),
        *direction_notes(name, about["scale"]),
        *details,
        *([Table(["", ""], rows)] if rows else []),
        *caveats(own.items()),
    ]
