"""The page of a results folder: its summary if it has one, and each calibration as it now stands."""

from collections.abc import Sequence
from dataclasses import replace

from judge_workbench.analysis.cases import Cases
from judge_workbench.errors import counted
from judge_workbench.records.judge import JudgeSetup
from judge_workbench.report.blocks import Table, Text
from judge_workbench.report.calibration import calibration_blocks
from judge_workbench.report.page.calibration import (
    Standing,
    calibration_card,
    calibration_sections,
    on_rubric,
    stale_card,
)
from judge_workbench.report.page.parts import (
    Card,
    Fold,
    Heading,
    Origin,
    Page,
    Part,
    Record,
    Section,
    stopped,
    without,
)
from judge_workbench.report.page.score import score_cards, score_sections
from judge_workbench.report.score import Failures, extent
from judge_workbench.scoring.summary import Summary
from judge_workbench.store import Results


def results_page(
    results: Results,
    summary: Summary | None,
    failures: Failures,
    standings: Sequence[Standing],
    cases: Sequence[Cases],
) -> Page:
    cards = score_cards(summary) if summary else []
    sections = score_sections(summary, cards, failures) if summary else []
    scores = len(cards)
    alerts = [stopped("The run")] if results.stopped else []
    origins: list[Part] = [Origin(summary.provenance)] if summary else []
    for standing in standings:
        record = standing.record
        if not is_whole(record):
            origins.append(Text(f"The calibration of {record['date']} lacks its figures, and isn't shown."))
            continue
        # Its verdict would stand beside a number that it doesn't vouch for.
        if (current := standing.current()) and not _is_set_aside(record, summary):
            card = calibration_card(current, standing)
            # A score's card gives the reasons for its judge's verdict, unless this one does.
            cards[:scores] = [replace(each, lines=without(each.lines, card.lines)) for each in cards[:scores]]
            cards.append(card)
            sections += calibration_sections(current, standing)
            alerts += [stopped("The calibration")] if record["stopped"] and not alerts else []
        if standing.stale and not _said_stale(standing, summary):
            cards.append(stale_card(standing))
        origins += _origin(standing)
    cards = cards or [Card(Text("NOT CALIBRATED  No calibration here is about these judges", "warning"))]
    judges = {said.judge.name for each in results.assessments for said in each.verdicts}
    subtitle = (
        extent(summary)
        if summary
        else f"{counted(len(results.dataset.runs), 'run')}, {counted(len(judges), 'judge')}"
    )
    return Page(
        "results",
        "Score report" if summary else "Calibration report",
        results.dataset.file_name,
        subtitle,
        alerts,
        cards,
        [*sections, Section("Provenance", origins)],
        cases,
    )


def is_whole(record: Record) -> bool:
    """Scoring takes a record that has only the parts that it needs."""
    try:
        calibration_blocks(record)
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration):
        return False
    return True


def _is_set_aside(record: Record, summary: Summary | None) -> bool:
    """Whether the scored runs revoke this calibration, or are out of its range."""
    rubrics = summary.rubrics if summary else {}
    return any(
        each.calibration in ("revoked", "out-of-range")
        and each.calibrated
        and (each.calibrated.date, each.calibrated.data) == (record["date"], record["data"]["name"])
        and (name == record["rubric"] or record["rubric"] not in rubrics)
        for name, each in rubrics.items()
    )


def _said_stale(standing: Standing, summary: Summary | None) -> bool:
    """Whether a number's own card says all that there is to say."""
    rubric = summary.rubrics.get(standing.record["rubric"]) if summary else None
    return rubric is not None and rubric.calibration == "stale" and list(standing.stale) == [rubric.judge]


def _origin(standing: Standing) -> list[Part]:
    record, data = standing.record, standing.record["data"]
    states = {name: "stale" if changes else "current" for name, changes in standing.changed.items()}
    about = {
        "Data": data["name"],
        "Labelled runs, SHA-256": data.get("hash"),
        "Labels, hash": data.get("labels_hash"),
        "Rubric's version": record.get("rubric_version"),
        "judge-workbench": record.get("version"),
    }
    judges = [
        [
            each["name"],
            each["kind"],
            each["fingerprint"],
            JudgeSetup.model_validate(each["setup"]).description,
            states.get(each["name"], "not in this folder"),
        ]
        for each in record["judges"]
    ]
    table = Table(["judge", "kind", "fingerprint", "set-up", "now"], judges, prose=True)
    return [
        Heading(f"The calibration of {record['date']}{on_rubric(record)}"),
        Table(["", ""], [[name, str(value)] for name, value in about.items() if value], prose=True),
        table if len(judges) < 8 else Fold(Text(f"Its {len(judges):,} judges"), [table]),
    ]
