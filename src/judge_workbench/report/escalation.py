"""What `judge escalate` prints."""

from typing import Any

from judge_workbench.errors import counted
from judge_workbench.report.blocks import Block, Table, Text, percent
from judge_workbench.report.common import about_the_data

_SOURCES = {
    "probability": "the probability that the judge gave its verdict",
    "panel": "the share of the folder's judges that agree with the verdict",
    "repeats": "the share of the repeats that agree with the verdict",
    "orders": "whether both orders give the verdict",
}


def selective_blocks(result: dict[str, Any]) -> list[Block]:
    counts, about = result["counts"], f"{result['judge']} on {result['rubric']}"
    if result["guarantee"]:
        share = percent(counts["accepted"] / counts["runs"], 0)
        blocks: list[Block] = [
            Text(f"ACCEPT {counts['accepted']:,} of {counts['runs']:,} verdicts ({share})  {about}", "good"),
            Text(_guarantee(result)),
            Text(
                "That says nothing of the escalated runs. The accepted are the easy ones, so their pass "
                "rate is not the whole set's."
            ),
        ]
    else:
        blocks = [Text(f"ACCEPT NOTHING  {about}", "warning"), Text(_why_nothing(result))]
    unscored = f", of which {counts['unscored']:,} unscored" if counts["unscored"] else ""
    blocks += [Text(f"Escalated: {counted(counts['escalated'], 'run')}{unscored}."), *_next(result), Text()]
    return [*blocks, *_walk(result), *_basis(result), *about_the_data(result | {"stopped": None})]


def _target(result: dict[str, Any]) -> str:
    return f"{100 * result['target']:g}%"


def _guarantee(result: dict[str, Any]) -> str:
    whose = "people's" if "human" in result["sources"] else "the labels, which are not people's"
    start = "With" if result["guarantee"]["about"] == "runs" else "On runs like these, with"
    return f"{start} 95% confidence, at most {_target(result)} of the accepted verdicts differ from {whose}."


def _why_nothing(result: dict[str, Any]) -> str:
    labels = result["labels"]
    if not result["steps"]:
        return (
            f"A target of {_target(result)} takes at least {labels['needed']:,} independent labels, and "
            "these "
            f"count for {int(labels['count_for']):,}. Label more runs, or raise --target."
        )
    first = result["steps"][0]
    cure = (
        "More labels may bring it under" if first["rate"] < result["target"] else "It may take a better judge"
    )
    return (
        f"Even of the most confident verdicts, up to {percent(first['bound'])} may differ from the "
        "labels, and "
        f"the target is {_target(result)}. {cure}, or a higher --target."
    )


def _next(result: dict[str, Any]) -> list[Block]:
    if files := result.get("exported"):
        return [
            Text(
                f"Wrote {' and '.join(files)}. When it is filled in, run this command with --import in "
                "place of --export."
            )
        ]
    if not (combined := result.get("combined")):
        hint = Text("Add --model for a stronger judge, or --export SHEET for people.")
        return [hint] if result["counts"]["escalated"] else []
    calls = result.get("calls")
    saving = f" in {counted(calls['needed'], 'call')}, which saves {calls['saved']:,}" if calls else ""
    blocks: list[Block] = [Text(f"They were judged by {combined['second']}{saving}.")]
    if combined["unscored"]:
        blocks.append(Text(f"Still without a verdict: {counted(combined['unscored'], 'run')}.", "warning"))
    if combined["grades_filled_in"]:
        blocks.append(
            Text(
                "A bare pass or fail is written as the grade next to the pass mark, so ignore the mean "
                "grade.",
                "warning",
            )
        )
    return [
        *blocks,
        Text(f"The combined verdicts are those of a new judge, {combined['judge']}:"),
        Text(f"  judge score {result['results']} --verdicts {combined['path']} --out NEW"),
    ]


def _walk(result: dict[str, Any]) -> list[Block]:
    rows = [
        [
            f"{step['threshold']:g}",
            *(f"{step[key]:,}" for key in ("accepted", "labelled", "differing")),
            f"{int(step['size'] + 1e-9):,}",
            percent(step["rate"]),
            percent(step["bound"]),
            "stop"
            if step["bound"] > result["target"]
            else "kept"
            if step["threshold"] == result["threshold"]
            else "",
        ]
        for step in result["steps"]
    ]
    header = ["confidence from", "runs", "labelled", "differ", "count for", "rate", "at most", ""]
    source = Text(f"Confidence is {_SOURCES[result['confidence']]}.", "quiet")
    return [Table(header, rows, numeric=True), source] if rows else [source]


def _basis(result: dict[str, Any]) -> list[Block]:
    labels, sampling = result["labels"], result["sampling"]
    weighted = ", weighted by the draw" * (sampling["kind"] == "drawn")
    lines = [
        f"The bound is Clopper-Pearson's{weighted}{', with each task counted once' * labels['by_task']}."
    ]
    if labels["without_consensus"]:
        lines.append(
            f"Counted as differing: {counted(labels['without_consensus'], 'run')} that raters passed over "
            "or split on."
        )
    if labels["tuned_on"]:
        lines.append(
            f"Left out: the labels of {counted(labels['tuned_on'], 'run')} from tasks that the rubric was "
            "tuned on."
        )
    if len(sampling.get("draws", ())) > 1:
        lines.append(
            "There are several draws. If you drew more until this passed, the confidence is under 95%."
        )
    return [Text(line, "quiet") for line in lines]
