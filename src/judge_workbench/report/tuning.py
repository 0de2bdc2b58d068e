"""What `judge tune` prints."""

from typing import Any

from judge_workbench.errors import counted
from judge_workbench.report.blocks import (
    Block,
    Table,
    Text,
    Tone,
    caveats,
    percent,
    rate,
    sentence,
    with_interval,
)
from judge_workbench.report.common import about_the_data

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "not-shown": "warning", "unchanged": "warning"}
_TITLES = {
    "fail_recall": "recall on failures",
    "pass_recall": "recall on passes",
    "balanced_accuracy": "balanced accuracy",
    "smaller_recall": "the smaller recall",
    "accuracy": "accuracy where people chose a side",
    "closeness": "closeness of the grades",
}
_ADVICE = {
    "better": "To use it, give `judge score` or `judge calibrate` --rubric {path}.",
    "worse": "Keep the old rubric: what helped on dev did harm on test.",
    "not-shown": "That shows neither a gain nor a loss. Keep the old rubric, or label more runs.",
}
_WORN = 5


def tuning_blocks(result: dict[str, Any]) -> list[Block]:
    verdict, written = result["verdict"], result["written"]
    heading = f"{verdict.replace('-', ' ').upper()}  {result['judge']} on {result['rubric']}"
    blocks: list[Block] = [Text(heading, _TONES[verdict])]
    if written:
        blocks += [Text(_finding(result)), Text(_ADVICE[verdict].format(path=written["path"])), Text()]
        blocks += _on_test(result)
    else:
        blocks.append(Text("No change helped on dev, so no file was written and test was not opened."))
    blocks += [Text(), *_on_dev(result), Text()]
    if written:
        blocks.append(Text(f"Wrote {written['path']}, version {written['version']}."))
    if written and written["may_hold_run_text"]:
        blocks.append(
            Text(
                "Its examples are your runs' text, and edits may quote it. Read it before you share it.",
                "warning",
            )
        )
    return [
        *blocks,
        _seal(result["versions_tested"]),
        *_basis(result),
        *about_the_data(result | {"stopped": None}),
    ]


def tuned_on_blocks(calibration: dict[str, Any]) -> list[Block]:
    if not (count := calibration.get("tuned_on")):
        return []
    left_out = counted(count, "labelled run")
    return [Text(f"Left out: {left_out} from the tasks that the rubric was tuned on.", "warning")]


def _points(estimate: dict[str, Any]) -> str:
    return with_interval(estimate, lambda share: f"{100 * share:+z.1f}")


def _finding(result: dict[str, Any]) -> str:
    title, found = _TITLES[result["goal"]], result["metrics"][result["goal"]]
    if found["difference"]["value"] is None:
        return sentence(f"{title} is undefined, as {found['difference']['reason']}")
    old, new = (percent(found[key]["value"]) for key in ("old", "new"))
    return f"On test, {title} went from {old} to {new}: in points, {_points(found['difference'])}."


def _size(side: dict[str, int]) -> str:
    return f"{counted(side['runs'], 'run')} of {counted(side['tasks'], 'task')}"


def _on_test(result: dict[str, Any]) -> list[Block]:
    metrics, unscored = result["metrics"], result["unscored"]
    rows = [
        [
            _TITLES[name],
            rate(each["old"]),
            rate(each["new"]),
            _points(each["difference"]),
            f"{each['difference'].get('n', 0):,}",
        ]
        for name, each in metrics.items()
    ]
    blocks: list[Block] = [
        Text(
            f"Test: {_size(result['split']['test'])}. 95% intervals, paired and clustered by task.", "strong"
        ),
        Table(["", "old", "new", "change, in points", "runs"], rows, numeric=True),
        *caveats((_TITLES[name], each["difference"]) for name, each in metrics.items()),
    ]
    if any(unscored.values()):
        counts = f"{unscored['old']:,} under the old rubric, {unscored['new']:,} under the new"
        blocks.append(Text(f"Unscored runs count as wrong: {counts}.", "warning"))
    return blocks


def _on_dev(result: dict[str, Any]) -> list[Block]:
    blocks: list[Block] = [
        Text(f"Dev: {_size(result['split']['dev'])}. Its scores made the choices, so they flatter.", "strong")
    ]
    for trial in result["trials"]:
        if "reason" in trial:
            blocks.append(Text(f"  {trial['kind']}, left alone: {trial['reason'].rstrip('.')}.", "quiet"))
            continue
        scores = f"{percent(trial['before'])} to {percent(trial['after'])} on {counted(trial['runs'], 'run')}"
        outcome = "kept" if trial["kept"] else "dropped"
        line = f"  {trial['kind']}, {outcome}: {trial['change'].rstrip('.')} ({scores})."
        blocks.append(Text(line, "plain" if trial["kept"] else "quiet"))
    return blocks


def _seal(count: int) -> Text:
    seen = f"Judge versions that have seen this test: {count}."
    if count >= _WORN:
        return Text(
            f"{seen} It is worn: the best of so many looks better than it is. Label new tasks.", "bad"
        )
    if count > 2:
        return Text(
            f"{seen} If you choose among them by these results, the intervals no longer hold.", "warning"
        )
    return Text(seen)


def _basis(result: dict[str, Any]) -> list[Block]:
    lines = {
        "drawn": ["Runs are weighted by the draw."],
        "unknown": [
            "How the labelled runs were chosen is unknown, so the figures may not hold for the rest."
        ],
    }.get(result["sampling"]["kind"], [])
    if left_out := result["split"]["left_out"]:
        lines.append(
            f"Left out: {counted(left_out, 'labelled run')} with no majority, tied, or outside the draw."
        )
    blocks: list[Block] = [Text(line, "quiet") for line in lines]
    if "human" not in result["sources"]:
        blocks.append(
            Text(
                f"The labels are not people's: their source is {' and '.join(result['sources'])}.", "warning"
            )
        )
    return blocks
