"""What `analyse` shows of a results folder."""

from judge_workbench.analysis.disagreements import Kind
from judge_workbench.analysis.overview import AnalysisRecord, JudgeErrors
from judge_workbench.errors import counted
from judge_workbench.records import Scale
from judge_workbench.report.blocks import Block, Table, Text, caveats, rate

_SOURCES = {"human": "by people", "model": "by a model", "constructed": "constructed"}
_KINDS: dict[Kind, str] = {
    "judge-alone": "judge alone",
    "one-rater": "one rater",
    "people-disagree": "people disagree",
}
_HOW_FAR = {"interval": " by over a tenth of the scale"}


def analysis_blocks(data: AnalysisRecord) -> list[Block]:
    found = data.labelled
    split = [Text("Dev tasks only: the sealed test is left out.", "quiet")] * data.dev_only
    if found is None:
        return [
            Text(f"{counted(data.runs, 'run')}, with no labels to compare a judge with.", "strong"),
            *split,
        ]
    judges, noun = found.judges, data.level
    labels = ", ".join(f"{count:,} {_SOURCES[source]}" for source, count in found.sources.items())
    unused = f"; {data.labels_left_out:,} more don't count: see labels()" * bool(data.labels_left_out)
    return [
        Text(_headline(judges, noun, found.scale), "strong"),
        Text(
            f"{data.rubric}: {counted(found.items, noun)} of {counted(found.tasks, 'task')}, with "
            f"{counted(found.raters, 'rater')}. Labels: {labels}{unused}."
        ),
        _table(judges),
        Text(f"The best constant answer would err on {rate(found.constant_error_rate)}."),
        *caveats((each.name, each.error_rate) for each in judges),
        Text(
            f"Rates are of the {noun}s with a verdict and a consensus"
            f"{', weighted by the draw' * found.weighted}. Intervals are 95%, clustered by task.",
            "quiet",
        ),
        *split,
        *[Text("The rubric was tuned on dev tasks, so these rates flatter it.", "warning")] * data.flattered,
    ]


def _headline(judges: list[JudgeErrors], noun: str, scale: Scale) -> str:
    best = next((each for each in judges if each.error_rate.value is not None), None)
    if best is None:
        return f"No {noun} has both a verdict and a consensus."
    among = f", right most often of {len(judges)} judges," * (len(judges) > 1)
    how = " about pass or fail" if scale.pass_at is not None else _HOW_FAR.get(scale.kind, "")
    counts = best.counts
    unrated = {"unscored": counts.unscored, "with no majority": counts.no_majority}
    missing = [f"{count:,} {words}" for words, count in unrated.items() if count]
    rest = f" That leaves out {' and '.join(missing)}, of {counts.items:,}." * bool(missing)
    share = f"{rate(best.error_rate)} of {noun}s"
    return f"{best.name}{among} disagrees with the labels{how} on {share}.{rest}"


def _table(judges: list[JudgeErrors]) -> Table:
    kinds = [kind for kind in _KINDS if any(each.errors_by_kind[kind] for each in judges)]
    rows = [
        [
            each.name,
            rate(each.error_rate),
            f"{each.counts.errors:,}",
            *(f"{each.errors_by_kind[kind]:,}" for kind in kinds),
            f"{each.counts.no_majority:,}",
            f"{each.counts.unscored:,}",
        ]
        for each in judges
    ]
    header = ["judge", "error rate", "errors", *(_KINDS[kind] for kind in kinds), "no majority", "unscored"]
    return Table(header, rows, numeric=True)
