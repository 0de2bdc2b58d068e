"""What the summaries say of trajectories: shortened runs, unscored steps, and agreement at each level."""

from judge_workbench.errors import counted
from judge_workbench.records.calibration import Calibration, FirstWrongStepAgreement
from judge_workbench.records.judge import JudgementTally
from judge_workbench.report.blocks import Block, Table, Text, caveats, rate

_TITLES = {"run": "whole runs", "step": "steps", "first_wrong_step": "first wrong step"}


def shortened_runs(judge: JudgementTally) -> list[Block]:
    if not (cut := judge.shortened):
        return []
    line = (
        f"Shortened to {cut.limit:,} characters (the rubric's `transcript_limit`): "
        f"{counted(cut.runs, 'run')}, {cut.with_steps_omitted:,} with steps left out."
    )
    return [Text(line, "warning")]


def unscored_steps(judge: JudgementTally) -> list[Block]:
    if not (steps := judge.steps):
        return []
    every = counted(steps.scored + steps.unscored, "step")
    gaps = {
        f"{steps.unscored:,} of {every} with no verdict": steps.unscored,
        f"{counted(steps.runs_without, 'run')} with no step verdicts": steps.runs_without,
        f"{counted(steps.runs_uncertain, 'run')} whose first wrong step is uncertain": steps.runs_uncertain,
    }
    named = [text for text, count in gaps.items() if count]
    return [Text(f"Left out of the figures on steps: {'; '.join(named)}.", "warning")] if named else []


def level_blocks(record: Calibration) -> list[Block]:
    """Every judge's agreement with the labels at each level, where steps are labelled."""
    levels, judges = record.levels, record.best_first
    if levels is None or (first := levels.first_wrong_step) is None:
        return []
    sizes = {name: level.items for name, level in levels if level}
    header = ["judge", *(f"{_TITLES[name]}, n = {size:,}" for name, size in sizes.items())]
    rows = [
        [judge.name, *(rate(e.accuracy_all) for e in judge.agreement.levels.values())] for judge in judges
    ]
    rows.append(["always none (trivial)", *[""] * (len(sizes) - 1), rate(first.always_none)])
    by_reason = {
        (name, level.accuracy_all.reason): (_TITLES[name], level.accuracy_all)
        for judge in judges
        for name, level in judge.agreement.levels.items()
    }
    blocks: list[Block] = [
        Text(),
        Text("Exact matches with the labels, counting the unscored as wrong:", "strong"),
        Table(header, rows),
        *caveats(by_reason.values()),
    ]
    if first.unsettled:
        cause = "whose labels leave the first wrong step open"
        blocks.append(
            Text(f"  The last column leaves out {counted(first.unsettled, 'run')} {cause}.", "quiet")
        )
    other = "run" if record.level == "step" else "step"
    answered = other in sizes and any(judge.agreement.levels[other].counts.scored for judge in judges)
    switch = f" For one on {_TITLES[other]}, add --level {other}." if answered else ""
    return [
        *blocks,
        Text(f"  The trust verdict, and all that follows, is on {_TITLES[record.level]}.{switch}"),
    ]


def first_wrong_line(found: FirstWrongStepAgreement | None) -> list[str]:
    """The two ways to be right about the first wrong step, as most runs may have none."""
    if not found or None in (found.wrong_step_recall.value, found.none_recall.value):
        return []
    located, cleared = found.wrong_step_recall, found.none_recall
    return [
        f"it names the first wrong step in {rate(located)} of the {counted(located.n, 'run')} with one, "
        f"and finds none in {rate(cleared)} of the {cleared.n:,} without"
    ]
