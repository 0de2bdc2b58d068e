"""What `judge failures` prints."""

from judge_workbench.decision.failures.collection import Change, FailureSummary, RegressionExport
from judge_workbench.errors import counted, quoted, some
from judge_workbench.report.blocks import Block, Table, Text, Tone

_CAUSES = {
    "check": "fail the check",
    "judge": "are failed by the judge",
    "labels": "are failed by their labels",
    "judge-against-labels": "have the judge against the labels",
    "raters": "have raters against each other",
}
_CHANGES: dict[Change, tuple[str, Tone]] = {
    "failed_after_closing": ("Failed again after being closed", "bad"),
    "new": ("New", "plain"),
    "failed_again": ("Failed again", "warning"),
    "disputed_again": ("Disputed", "plain"),
    "passes_now": ("Passing now", "good"),
    "not_rechecked": ("Not rechecked on what failed before", "warning"),
    "reassessed": ("Changed by new verdicts or labels on the same runs", "plain"),
}


def failure_blocks(found: FailureSummary) -> list[Block]:
    runs, entries = found.runs, found.entries
    disputed = f", and {runs.only_disputed:,} more disputed" * bool(runs.only_disputed)
    blocks: list[Block] = [Text(f"{runs.failed:,} of {counted(runs.all, 'run')} failed{disputed}.", "strong")]
    if rows := [[f"{each.runs:,}", _CAUSES[each.kind], each.on] for each in found.causes]:
        blocks.append(Table(["", "", ""], rows))
    if runs.unscored:
        blocks.append(
            Text(f"Unscored on a criterion, so neither kept nor passed: {runs.unscored:,}.", "warning")
        )
    states = ", ".join(f"{count:,} {state}" for state, count in entries.by_state.items())
    holds = f"{found.corpus} holds {counted(entries.all, 'task')}{', without text' * (not found.text)}"
    blocks += [
        Text(),
        Text(f"{holds}: {states}. Still open: {entries.open:,}." if states else f"{holds}.", "strong"),
    ]
    for change, (title, tone) in _CHANGES.items():
        if own := found.changes[change]:
            blocks.append(
                Text(f"  {title}: {len(own):,} ({some([quoted(each.name, 30) for each in own])})", tone)
            )
    if entries.not_in_these_results:
        blocks.append(Text(f"  Not in these results: {entries.not_in_these_results:,}", "quiet"))
    if entries.open:
        blocks.append(Text("Fill in each task's `review` there; its `resolution` closes it.", "quiet"))
    return blocks + (_exported(found.export) if found.export else [])


def _exported(export: RegressionExport) -> list[Block]:
    left_out = {
        "as not a failure or a duplicate": export.dismissed,
        "for want of their text": export.without_inputs,
    }
    notes = [
        Text(f"Left out {why}: {counted(count, 'task')}.", "quiet")
        for why, count in left_out.items()
        if count
    ]
    tasks = counted(export.entries, "task")
    if not export.cases:
        return [Text(), Text("There is nothing to export, so no file was written.", "warning"), *notes]
    return [
        Text(),
        Text(f"{export.path} has {counted(export.cases, 'case')} of {tasks}.", "strong"),
        *notes,
        Text(
            "Old outputs, verdicts and labels are left out: they are no evidence of a new version. Run your "
            "system on each line, add its `output`, `messages` or `success`, and `judge score` that file."
        ),
    ]
