"""What the summaries say of trajectories: shortened runs, unscored steps, and agreement at each level."""

from typing import Any

from judge_workbench.errors import counted
from judge_workbench.report.blocks import Block, Table, Text, caveats, rate

_TITLES = {"run": "whole runs", "step": "steps", "first_wrong_step": "first wrong step"}


def shortened_runs(judge: dict[str, Any]) -> list[Block]:
    if not (cut := judge.get("shortened")):
        return []
    line = (
        f"Shortened to {cut['limit']:,} characters (the rubric's `transcript_limit`): "
        f"{counted(cut['runs'], 'run')}, {cut['with_steps_omitted']:,} with steps left out."
    )
    return [Text(line, "warning")]


def unscored_steps(judge: dict[str, Any]) -> list[Block]:
    if not (steps := judge.get("steps")):
        return []
    every = counted(steps["scored"] + steps["unscored"], "step")
    gaps = {
        f"{steps['unscored']:,} of {every} with no verdict": steps["unscored"],
        f"{counted(steps['runs_without'], 'run')} with no step verdicts": steps["runs_without"],
        f"{counted(steps['runs_uncertain'], 'run')} whose first wrong step is uncertain": steps[
            "runs_uncertain"
        ],
    }
    named = [text for text, count in gaps.items() if count]
    return [Text(f"Left out of the figures on steps: {'; '.join(named)}.", "warning")] if named else []


def level_blocks(record: dict[str, Any], judges: list[dict[str, Any]]) -> list[Block]:
    """Every judge's agreement with the labels at each level, where steps are labelled."""
    levels = record.get("levels", {})
    if "step" not in levels:
        return []
    header = ["judge", *(f"{_TITLES[name]}, n = {level['items']:,}" for name, level in levels.items())]
    figures = {
        (judge["name"], name): judge["agreement"][name]["accuracy_all"] for judge in judges for name in levels
    }
    rows = [[judge["name"], *(rate(figures[judge["name"], name]) for name in levels)] for judge in judges]
    first = levels["first_wrong_step"]
    rows.append(["always none (trivial)", *[""] * (len(levels) - 1), rate(first["always_none"])])
    blocks: list[Block] = [
        Text(),
        Text("Exact matches with the labels, counting the unscored as wrong:", "strong"),
        Table(header, rows),
        *caveats(
            {
                (_TITLES[name], each.get("reason")): (_TITLES[name], each)
                for (_, name), each in figures.items()
            }.values()
        ),
    ]
    if first["unsettled"]:
        cause = "whose labels leave the first wrong step open"
        blocks.append(
            Text(f"  The last column leaves out {counted(first['unsettled'], 'run')} {cause}.", "quiet")
        )
    other = "run" if record["level"] == "step" else "step"
    answered = other in levels and any(judge["agreement"][other]["counts"]["scored"] for judge in judges)
    switch = f" For one on {_TITLES[other]}, add --level {other}." if answered else ""
    return [
        *blocks,
        Text(f"  The trust verdict, and all that follows, is on {_TITLES[record['level']]}.{switch}"),
    ]


def first_wrong_line(judge: dict[str, Any]) -> list[str]:
    """The two ways to be right about the first wrong step, as most runs may have none."""
    found = judge["agreement"].get("first_wrong_step")
    if not found or None in (found["wrong_step_recall"]["value"], found["none_recall"]["value"]):
        return []
    located, cleared = found["wrong_step_recall"], found["none_recall"]
    return [
        f"it names the first wrong step in {rate(located)} of the {counted(located['n'], 'run')} with one, "
        f"and finds none in {rate(cleared)} of the {cleared['n']:,} without"
    ]
