"""The evaluation report as one page to read, print and sign. It has no script, and loads nothing."""

from typing import Any

from judge_workbench.decision.evaluation.document import Report, digest_of
from judge_workbench.decision.evaluation.node import Node
from judge_workbench.decision.evaluation.schema import LISTS
from judge_workbench.decision.gates import wording
from judge_workbench.decision.policy import Gate
from judge_workbench.errors import counted, printable
from judge_workbench.records import Estimate
from judge_workbench.records.transcript import as_text
from judge_workbench.report.blocks import Block, Text, Tone
from judge_workbench.report.gate import OF_TARGETS, recorded
from judge_workbench.report.web import templates_of

_OUTCOMES: dict[str | None, tuple[str, str, Tone]] = {
    None: ("Draft", "Nobody has decided yet, so this report approves nothing.", "warning"),
    "release": ("Release", "It is approved, and signed on this evidence.", "good"),
    "conditional-release": (
        "Conditional release",
        "It is approved within its conditions, and signed on this evidence.",
        "good",
    ),
    "no-release": ("No release", "The signed decision is not to release.", "strong"),
    "more-evidence": (
        "More evidence needed",
        "The signed decision is to wait. Nothing is approved.",
        "strong",
    ),
    "roll-back": ("Roll back", "The signed decision is to go back to an earlier version.", "strong"),
    "retire": ("Retire", "The signed decision is to retire the system.", "strong"),
}


def headline(found: dict[str, Any]) -> tuple[str, str, Tone]:
    if not found["valid"]:
        broken = counted(len(found["violations"]), "violation")
        return "Invalid", f"This report has {broken}, so it approves nothing.", "bad"
    return _OUTCOMES[found["outcome"]]


def validation_blocks(found: dict[str, Any]) -> list[Block]:
    title, sentence, tone = headline(found)
    lead = f"VALID: {title.lower()}" if found["valid"] else "INVALID"
    blocks: list[Block] = [Text(f"{lead}  {found['report']}", tone), Text(sentence)]
    for each in found["violations"]:
        blocks += [
            Text(),
            Text(f"  {each['path']}  [{each['rule']}]", "strong"),
            Text(f"  {each['message']}"),
        ]
    for heading, key in (("As things stand:", "against_release"), ("Allowed, but worth a look:", "notes")):
        if found[key]:
            blocks += [Text(), Text(heading, "warning"), *(Text(f"  {each}") for each in found[key])]
    if found["valid"] and not found["outcome"]:
        steps = "To decide, fill in `decision`. Then run this again: it prints the sign-off to add."
        blocks += [Text(), Text(steps)]
    if found["page"] and not found["page"]["current"]:
        blocks += [
            Text(),
            Text(f"{found['page']['path']} is out of date. Add --page to renew it.", "warning"),
        ]
    unchecked = [Text(f"  {each}", "quiet") for each in found["cannot_check"]]
    return [*blocks, Text(), Text("This can't check:", "quiet"), *unchecked]


def page(report: Report, found: dict[str, Any]) -> str:
    """`found` is the report's validation. Evidence that was edited, or has lost its shape, isn't shown."""
    templates = templates_of(__name__)
    templates.filters |= {
        "figure": _figure,
        "said": _said,
        "is_change": lambda own: (
            next((e["kind"] for e in own["checks"] if e["estimate"] == own["estimate"]), None) == "change"
        ),
        "recorded": lambda gate: recorded(Gate.model_construct(**gate["policy"])),
    }
    is_sound = not any(
        each["rule"] in ("schema", "edited-evidence") and f"{each['path']}.".startswith("$.evidence.")
        for each in found["violations"]
    )
    html = templates.get_template("page.html").render(
        report=Node(report),
        decision=Node(report)["decision"],
        lists=LISTS,
        of_targets=OF_TARGETS,
        evidence=report["evidence"] if is_sound else None,
        found=found,
        headline=headline(found),
        stamp=stamp(report, found),
    )
    return printable(html)


def stamp(report: Report, found: dict[str, Any]) -> str:
    """It changes whenever the page would."""
    return digest_of([report, found["violations"]])


def _figure(estimate: dict[str, Any], unit: str | None = "share", change: bool = False) -> tuple[str, str]:
    """The value, and its interval."""
    value, low, high = (Node(estimate)[key].number for key in ("value", "low", "high"))
    whole = wording.shown(Estimate(value, low, high), unit or "", change=change)
    lead, _, interval = whole.removesuffix(")").partition(" (")
    return lead, interval


def _said(node: Node) -> str:
    """Whatever a person wrote there."""
    return "" if node.value is None else as_text(node.value)
