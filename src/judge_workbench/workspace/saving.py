"""Store what `score` or `calibrate` found in its results folder."""

from collections.abc import Sequence
from dataclasses import dataclass

from judge_workbench.calibration.status import StoredCalibration
from judge_workbench.records.calibration import Calibration
from judge_workbench.scoring.checks import Measured
from judge_workbench.scoring.summary import Summary, summarise
from judge_workbench.store import Results, ResultsFolder
from judge_workbench.store.page import PAGE, may_quote
from judge_workbench.store.redaction import Redaction, redaction_of
from judge_workbench.workspace.measuring import measure
from judge_workbench.workspace.questions import questions
from judge_workbench.workspace.scored import against_labels, scored
from judge_workbench.workspace.source import Source


@dataclass(frozen=True, slots=True)
class Saved:
    """What a command leaves behind, from which its folder's page is drawn."""

    results: Results
    summary: Summary | None
    measured: Measured | None
    redaction: Redaction | None
    """Set where what is shared must not quote a run."""
    folder: ResultsFolder | None
    """Where it was written, if it was."""

    @property
    def has_text(self) -> bool:
        return self.redaction is None


def save(
    source: Source,
    results: Results,
    *,
    summary: Summary | None = None,
    measured: Measured | None = None,
    calibrations: Sequence[Calibration] = (),
    borrowed: Sequence[Calibration] = (),
    with_text: bool = True,
) -> Saved:
    """Write the results folder, if there is one. Partial results never replace complete ones."""
    out = source.out
    with_text = with_text and (out is None or may_quote(out.path / PAGE))
    redaction = redaction_of(results.dataset.runs, with_text=with_text)
    if out is None or (results.stopped and out.is_complete):
        return Saved(results, summary, measured, redaction, None)
    kept = [e for e in source.calibrations if not any(made.supersedes(e) for made in calibrations)]
    if calibrations:
        measured, summary = _renewed(source, out, results, calibrations, kept)
    out.write(
        results,
        summary=summary and summary.to_dict(),
        measures=(measured.setup(), measured.rows()) if measured else None,
        calibrations=calibrations,
        borrowed=[*borrowed, *kept],
        redaction=redaction,
        draws=source.draws,
        cant_tell=[] if source.origin is out else [e for e in source.log if e.action == "cant-tell"],
    )
    return Saved(results, summary, measured, redaction, out)


def _renewed(
    source: Source, out: ResultsFolder, results: Results, made: Sequence[Calibration], kept: list[Calibration]
) -> tuple[Measured | None, Summary | None]:
    """The checks and the summary that new calibrations outdate, where there were any."""
    by, remembered = out.summary_columns(results), source.remembered()
    if by is None and remembered is None:
        return None, None
    measured = measure(results.dataset.runs, remembered or out.measures()).with_verdicts(results.assessments)
    if by is None:
        return measured, None
    earlier = [e for e in against_labels(source, questions(source.after(results))) if e.record in kept]
    return measured, summarise(
        scored(source, results, measured, [*map(StoredCalibration, made), *earlier]), by
    )
