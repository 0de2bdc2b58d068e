"""What a comparison's differences and match-ups share: signed figures, and notes on judges and data."""

from typing import Any

from judge_workbench.report.blocks import Block, Text
from judge_workbench.report.checks import FORMATS
from judge_workbench.report.common import VERDICT_TONES, about_the_data
from judge_workbench.report.rubric_scores import whose

Record = dict[str, Any]

_STANDINGS = {"none": "NOT CALIBRATED"}
_SHRINKS = (
    "A judge's errors shrink a raw difference, and one that favours a system's style can invent it. "
    "`judge label` on both sides corrects for both."
)


def signed(value: float, unit: str) -> str:
    """A difference of shares is in points."""
    size = (
        f"{abs(value) * 100:.{2 if 0 < abs(value) < 0.001 else 1}f}"
        if unit == "share"
        else FORMATS[unit](abs(value))
    )
    return size if value == 0 else f"{'+' if value > 0 else '-'}{size}"


def change(metric: Record) -> str:
    found, unit = metric["difference"], metric["unit"]
    if found["value"] is None:
        return "undefined"
    ends = (
        "no interval"
        if found["low"] is None
        else f"{signed(found['low'], unit)} to {signed(found['high'], unit)}"
    )
    return f"{signed(found['value'], unit)}{' points' * (unit == 'share')} ({ends})"


def standing_note(rubric: str, sides: list[Record]) -> list[Block]:
    """One line for each judge and standing that the sides have."""
    names: dict[tuple[str, str], list[str]] = {}
    for side in sides:
        about = side["rubrics"][rubric]
        if about["judge"]:
            names.setdefault((about["judge"], about["calibration"]), []).append(side["name"])
    return [
        Text(
            f"{rubric}, judged by {judge}: {_STANDINGS.get(state, state.upper())}"
            f"{' on ' + ', '.join(own) if len(names) > 1 else ''}.",
            VERDICT_TONES.get(state, "warning"),
        )
        for (judge, state), own in names.items()
    ]


def labels_note(rubric: str, sides: list[Record]) -> Block:
    about = [side["rubrics"][rubric]["corrected"] for side in sides]
    sources = {name: count for each in about for name, count in each["sources"].items()}
    assumed = "; and that ".join(dict.fromkeys(line for each in about for line in each["assumptions"]))
    basis = f"The corrected figure, {whose({'sources': sources})}, decides in its place."
    return Text(basis + f" It assumes that {assumed}." * bool(assumed), "quiet")


def judge_notes(comparisons: list[Record]) -> list[Block]:
    sides = [comparisons[0]["first"], *(each["second"] for each in comparisons)]
    having = {name for side in sides for name, each in side["rubrics"].items() if each["judge"]}
    judged = [m for each in comparisons for m in each["metrics"].values() if m["rubric"] in having]
    labelled = {each["rubric"] for each in judged if not each["decides"] and "doubt" not in each}
    blocks: list[Block] = []
    for rubric in dict.fromkeys(each["rubric"] for each in judged):
        own = [side for side in sides if rubric in side["rubrics"]]
        blocks += standing_note(rubric, own)
        if rubric in labelled:
            blocks.append(labels_note(rubric, own))
    if any(each["rubric"] not in labelled and each["difference"]["value"] is not None for each in judged):
        blocks.append(Text(_SHRINKS, "quiet"))
    return [Text(), *blocks] if blocks else []


def origin_notes(sides: list[Record]) -> list[Block]:
    return list(dict.fromkeys(block for side in sides for block in about_the_data(side)))
