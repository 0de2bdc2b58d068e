"""What `judge inspect` shows: how some files were understood, and what can be done with them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from judge_workbench.errors import InputError, cut, naming_flags
from judge_workbench.metrics.catalog import availability
from judge_workbench.readers import Table
from judge_workbench.readers.data import TableInfo
from judge_workbench.readers.formats.detect import chosen_importer
from judge_workbench.readers.labels import JudgedTexts
from judge_workbench.readers.mapping import command_with_maps
from judge_workbench.readers.questions import answerer
from judge_workbench.records import Dataset, Draw, Run
from judge_workbench.records.record import Record
from judge_workbench.records.run import RUN_FIELDS
from judge_workbench.records.transcript import calls_in
from judge_workbench.rubrics import shipped_rubrics
from judge_workbench.workspace.options import Options
from judge_workbench.workspace.reading import GivenFiles, matched, read_given
from judge_workbench.workspace.source import Source, open_stored

_LONGEST_TEXT = 300
_LONGEST_LIST = 12


class InspectionCounts(Record):
    """How much was read."""

    runs: int
    tasks: int
    tool_calls: int
    labels: int
    raters: int
    verdicts: int
    judges: int
    bad_rows: int


class ValueCounts(Record):
    """What one rater or judge said under one rubric."""

    name: str
    rubric: str | None
    count: int
    distinct: int
    values: dict[str, int]
    """How often it gave each of its commonest values."""


class SuggestedMap(Record):
    """Columns that look like fields, labels or verdicts. A suggestion is never applied unasked."""

    map: dict[str, str]
    command: str


class MetricNeeds(Record):
    """Whether the runs allow an executable metric."""

    name: str
    family: str
    runs: int
    """How many have all that it needs."""
    missing: list[str]


class RubricNeeds(Record):
    """Whether the runs allow a shipped rubric."""

    name: str
    missing: list[str]
    """The fields that it needs and that some run lacks."""


class InspectionRecord(Record):
    """How some data was read, what is wrong with it, and what can run on it."""

    format: int = 1
    name: str
    files: list[TableInfo]
    counts: InspectionCounts
    fields: dict[str, int]
    """How many runs have each field."""
    metadata: dict[str, int]
    """How many have each of the other columns."""
    raters: list[ValueCounts]
    judges: list[ValueCounts]
    sample: dict[str, Any] | None
    """The first run, shortened."""
    problems: list[str]
    """What would stop `score`."""
    skipped: list[str]
    """The bad rows that are left out on request."""
    notes: list[str]
    suggested: SuggestedMap | None
    metrics: list[MetricNeeds]
    rubrics: list[RubricNeeds]


def inspect_data(data: Table, options: Options) -> InspectionRecord:
    """Read the data as `score` would, and report its problems in place of raising them."""
    source = open_stored(data, offline=False)
    if source is None:
        # An unknown format is raised, and so is named as the caller wrote it.
        chosen_importer(options.data.read_options.format)
    with naming_flags():
        return _inspected(data, source, options)


def _inspected(data: Table, source: Source | None, options: Options) -> InspectionRecord:
    given = read_given(source.dataset if source else data, options)
    source = source or Source(given.reports[0].dataset)
    dataset, notes, warnings = given.combined(source.dataset, [each.name for each in source.stored])
    notes = [*(note for each in given.reports for note in (*each.notes, *each.warnings)), *notes, *warnings]
    labels = [*dataset.labels, *source.earlier_labels, *source.logged_labels]
    first_labels = [each for each in labels if not each.adjudicated]
    problems, skipped = _problems(given, dataset, source.draws, options)
    likely = given.likely(dataset)
    tally = _Tally()
    metrics = availability(tally.counting(dataset.runs))
    raters = _value_counts((each.rater, each.rubric, each.label) for each in first_labels)
    judges = _value_counts(_verdicts(dataset, source))
    command = command_with_maps(likely, given.read_options.columns)
    return InspectionRecord(
        name=dataset.file_name,
        files=[table for each in given.reports for table in each.tables],
        counts=InspectionCounts(
            runs=len(dataset.runs),
            tasks=len({run.cluster for run in dataset.runs}),
            tool_calls=tally.tool_calls,
            labels=len(labels),
            raters=len({answerer(each.name, each.rubric) for each in raters}),
            verdicts=sum(each.count for each in judges),
            judges=len({answerer(each.name, each.rubric) for each in judges}),
            bad_rows=sum(each.bad.count for each in given.reports),
        ),
        fields={name: tally.fields[name] for name in RUN_FIELDS if tally.fields[name]},
        metadata=dict(tally.metadata),
        raters=raters,
        judges=judges,
        sample=_shortened(dataset.runs[0].to_dict()) if dataset.runs else None,
        problems=problems,
        skipped=skipped,
        notes=notes,
        suggested=SuggestedMap(map=likely, command=command) if likely else None,
        metrics=[
            MetricNeeds(name=each.metric.name, family=each.family, runs=each.runs, missing=each.missing)
            for each in metrics
        ],
        rubrics=[
            RubricNeeds(name=each.name, missing=[name for name in each.fields if not tally.always_has(name)])
            for each in shipped_rubrics()
        ],
    )


class _Tally:
    """Counts while the runs pass to someone else, as a large set is read from disk each time."""

    def __init__(self) -> None:
        self.fields: Counter[str] = Counter()
        self.metadata: Counter[str] = Counter()
        self.tool_calls = 0

    def counting(self, runs: Iterable[Run]) -> Iterator[Run]:
        for run in runs:
            self.fields.update(run.to_dict().keys())
            self.metadata.update(run.metadata.keys())
            self.tool_calls += sum(len(calls_in(message)) for message in run.messages or ())
            yield run

    def always_has(self, name: str) -> bool:
        return max(self.fields[name], self.metadata[name]) == self.fields["id"] > 0


def _problems(
    given: GivenFiles, dataset: Dataset, draws: list[Draw], options: Options
) -> tuple[list[str], list[str]]:
    """Those that would stop a command, and the rows that it would skip."""
    problems = given.unused_mappings()
    skipped: list[str] = []
    for each in given.reports:
        (skipped if given.read_options.skip_bad_rows and each.can_skip else problems).extend(
            each.bad.problems
        )
        problems += each.refusals
    if dataset.runs:
        given_rows: list[tuple[str, list[Any], list[JudgedTexts]]] = [
            ("labels", dataset.labels, given.shown("labels", draws)),
            ("verdicts", dataset.verdicts, given.shown("verdicts")),
        ]
        for kind, rows, shown in given_rows:
            try:
                matched(rows, dataset.runs, kind, options.data.skip_unmatched, shown)
            except InputError as error:
                problems.append(str(error))
    return problems, skipped


def _verdicts(dataset: Dataset, source: Source) -> Iterator[tuple[str, str | None, str]]:
    yield from ((each.judge, each.rubric, each.verdict) for each in dataset.verdicts)
    for assessment in source.stored:
        for verdicts in assessment.verdicts:
            values = (
                "" if each.verdict is None else str(each.verdict) for each in verdicts.judgements.values()
            )
            yield from ((verdicts.judge.name, assessment.name, value) for value in values)


def _value_counts(said: Iterable[tuple[str, str | None, str]]) -> list[ValueCounts]:
    """For each rater or judge and rubric, how often it gave its commonest values."""
    values: dict[tuple[str, str | None], Counter[str]] = {}
    for (name, rubric, value), count in Counter(said).items():
        values.setdefault((name, rubric), Counter())[value] = count
    return [
        ValueCounts(
            name=name,
            rubric=rubric,
            count=own.total(),
            distinct=len(own),
            values=dict(own.most_common(_LONGEST_LIST)),
        )
        for (name, rubric), own in values.items()
    ]


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(part) for name, part in value.items()}
    if isinstance(value, list):
        rest = [f"... and {len(value) - _LONGEST_LIST:,} more"] if len(value) > _LONGEST_LIST else []
        return [*map(_shortened, value[:_LONGEST_LIST]), *rest]
    return cut(value, _LONGEST_TEXT) if isinstance(value, str) else value
