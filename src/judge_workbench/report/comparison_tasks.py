"""The tasks that flipped in a comparison, and how many more would settle it."""

from typing import Any

from judge_workbench.report.blocks import Block, Table, Text, percent

Record = dict[str, Any]

_MOST_FLIPS = 5
_CAVEAT = (
    "That is in all, for an 80% chance if the true difference is the one seen. It may well be smaller, or "
    "none: half of it takes up to four times as many. Fix the size first, since looking until it settles "
    "finds false differences."
)


def flip_blocks(metrics: Record) -> list[Block]:
    rows = []
    for key, each in metrics.items():
        for way in ("down", "up") if "flips" in each and not each["same_as"] else ():
            if count := (own := each["flips"][way])["count"]:
                named = [_task(task) for task in own["tasks"][:_MOST_FLIPS]]
                rest = f" and {count - len(named):,} more" * (count > len(named))
                is_gain = (way == "up") == (each["better"] == "higher")
                rows.append([key, f"{count:,} {'better' if is_gain else 'worse'}", ", ".join(named) + rest])
    return [Text(), Text("Tasks that flipped", "strong"), Table([""] * 3, rows, prose=True)] if rows else []


def _task(task: Record) -> str:
    name = task["task"] or f"run {task['runs'][1]}"
    whole = {task["first"], task["second"]} == {0, 1}
    return str(name) if whole else f"{name} ({percent(task['first'], 0)} to {percent(task['second'], 0)})"


def size_blocks(metrics: Record) -> list[Block]:
    rows = [
        [key, " and ".join(f"{_rounded(count)} {noun}" for noun, count in each["needed"].items())]
        for key, each in metrics.items()
        if each.get("needed") and each["decides"] and each["better"] and not each["same_as"]
    ]
    return (
        [Text(), Text("What would settle it", "strong"), Table(["", ""], rows), Text(_CAVEAT, "quiet")]
        if rows
        else []
    )


def _rounded(count: int) -> str:
    """Up, to two figures, as it is no more exact."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return "over a million" if count > 10**6 else f"about {-(-count // step) * step:,}"
