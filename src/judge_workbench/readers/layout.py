"""What a table's rows are (runs, labels, verdicts, or all three), and the column of each field."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NoReturn

from judge_workbench.errors import InputError, quoted
from judge_workbench.readers import labels
from judge_workbench.readers.cells import is_blank, text
from judge_workbench.readers.columns import (
    ANSWERS,
    LABEL_COLUMNS,
    NAME_THE_COLUMNS,
    OF_LABELS,
    OF_RUNS,
    OF_VERDICTS,
    VAGUE,
    VERDICT_COLUMNS,
    column_key,
    could_name_a_rater,
    is_known,
    judge_columns,
    listed,
    rater_columns,
    squashed,
)
from judge_workbench.readers.formats import exported
from judge_workbench.readers.labels import text_columns
from judge_workbench.readers.mapping import SAMPLED_ROWS, Samples
from judge_workbench.readers.questions import raters_behind, side_last_columns
from judge_workbench.readers.sheet import BadRow, Entry, NotData, Row, Sheet, UnknownColumns
from judge_workbench.readers.values import unpacked
from judge_workbench.records.run import RUN_FIELDS

AMOUNTS = ("latency_s", "cost_usd", "usage.first_token_s")

_LONGEST = 30
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WITH_COMMA = re.compile(r"\d+,\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_DECIMAL = re.compile(r"\d[\d.,]*?([.,])\d+([eE][+-]?\d+)?")


def mark_shown(cell: Any) -> str | None:
    """The decimal mark that a cell proves, if it proves one."""
    if not isinstance(cell, str) or len(cell) > _LONGEST or _EITHER.fullmatch(cell := cell.strip()):
        return None
    if _THOUSANDS.fullmatch(cell):
        return ","
    found = _DECIMAL.fullmatch(cell)
    return found[1] if found else None


@dataclass(frozen=True, slots=True)
class Decimals:
    marks: tuple[tuple[str, str | None], ...]
    """Each amount in the table, with its decimal mark where the file shows one."""

    def settle(self, row: Row) -> None:
        for name, mark in self.marks:
            if isinstance(row.cells.get(name), str):
                row.cells[name] = row.read(name, partial(_with_point, mark=mark))


def plan_decimals(shown: dict[str, set[str]], names: Iterable[str]) -> Decimals:
    """An amount goes by its own column, or else by the other numbers: `1.2` in an id shows nothing."""
    numbers = (name for name in shown if name in AMOUNTS or name.endswith("probability"))
    everywhere = {mark for name in numbers for mark in shown[name]}
    marks = {name: shown.get(name) or everywhere for name in names if name in AMOUNTS}
    return Decimals(tuple((name, min(own) if len(own) == 1 else None) for name, own in marks.items()))


def _with_point(cell: str, mark: str | None) -> str:
    spelling = cell.strip()
    if mark == ".":
        return cell
    if not _THOUSANDS.fullmatch(spelling):
        return spelling.replace(",", ".") if _WITH_COMMA.fullmatch(spelling) else cell
    if mark is None and _EITHER.fullmatch(spelling):
        raise BadRow(
            f"{quoted(spelling)} could be {spelling.replace('.', '')} or {spelling.replace('.', ',')}, and "
            "the file's other numbers don't show which. Write the one that you mean."
        )
    return spelling.replace(".", "")


_SAMPLED_CHARACTERS = 500


class Survey:
    def __init__(self, sheet: Sheet, paths: Iterable[str]) -> None:
        self.sheet = sheet
        self.rows = 0
        self.opinions: set[str] = set()
        """`label` and `verdict`, where a tool's file has such rows beside those of its runs."""
        self.columns: dict[str, None] = {}
        """In order of appearance."""
        self.filled: dict[str, type] = {}
        """The type of the first value in each column that has one, and at each of `paths`."""
        self.samples: dict[str, list[str]] = {}
        """The start of each column's first filled cells, to suggest what it holds."""
        self.names_label_sources = True
        """Whether `source` says who made the labels. It is also a usual name for a document's origin."""
        self.decimal_marks: dict[str, set[str]] = {}
        """Those seen in each column, in a file that may have either."""
        self.newer_format: str | None = None
        self.damage: InputError | None = None
        self._unfilled = set(paths)

    def watch(self) -> Iterator[Entry]:
        """The sheet's entries, each taken into account as it passes."""
        try:
            for entry in self.sheet.entries():
                if isinstance(entry, Row):
                    self.rows += 1
                    if entry.kind == "run":
                        self._take(entry)
                    else:
                        self.opinions.add(entry.kind)
                yield entry
        except InputError as error:
            self.damage = error

    def _take(self, row: Row) -> None:
        cells = row.cells
        if not cells.keys() <= self.columns.keys():
            self._unfilled |= cells.keys() - self.columns.keys()
            self.columns |= dict.fromkeys(cells)
        for column in tuple(self._unfilled) if self._unfilled else ():
            value = cell_at(cells, column)
            if not is_blank(value):
                self.filled[column] = type(value)
                self._unfilled.remove(column)
        if self.rows <= SAMPLED_ROWS:
            for column, cell in cells.items():
                if not is_blank(cell) and not isinstance(cell, dict):
                    self.samples.setdefault(column, []).append(text(cell)[:_SAMPLED_CHARACTERS])
        if self.sheet.has_decimal_commas:
            for column, cell in cells.items():
                if mark := mark_shown(cell):
                    self.decimal_marks.setdefault(column, set()).add(mark)
        if "source" in cells and self.names_label_sources:
            self.names_label_sources = labels.is_source(cells["source"])
        if "format" in cells and self.newer_format is None:
            self.newer_format = labels.newer_format(row)

    def has(self, column: str) -> bool:
        return column in self.columns or column in self.filled

    def described(self, cause: str) -> str:
        return f"{self.sheet.name}: {cause}; its columns are {listed(self.columns)}."


def cell_at(cells: dict[str, Any], path: str) -> Any:
    """The cell of that name, or else a part of one, such as `response.choices.0.text`."""
    if path in cells or "." not in path:
        return cells.get(path)
    column, *steps = path.split(".")
    value = cells.get(column)
    for step in steps:
        try:
            value = unpacked(value)
        except BadRow:
            return None
        if isinstance(value, dict):
            value = next((part for name, part in value.items() if column_key(name) == step), None)
        elif isinstance(value, list):
            value = next((part for at, part in enumerate(value) if str(at) == step), None)
        else:
            return None
    return value


_INSTRUCTION = "instruction"


@dataclass(frozen=True, slots=True)
class Renaming:
    sources: dict[str, str]
    """The column that stands for each of these names."""
    dropped: frozenset[str]
    """The columns that no longer go by their own names."""
    answers: tuple[str, ...]
    """Those in which an empty cell is an empty answer."""
    joins_instruction: bool
    """As in Alpaca, where `instruction` is the question and `input` only what it is about."""
    for_ids: "Renaming | None" = None
    """Where an empty column gave way to one with a usual name, the reading that runs' ids are made from."""

    def columns(self, survey: Survey) -> dict[str, str]:
        """Every name that rows will have, with the column that it comes from."""
        return {column: column for column in survey.columns if column not in self.dropped} | self.sources

    def apply(self, row: Row) -> Row:
        cells = row.cells
        if self.dropped or self.sources:
            cells = {column: value for column, value in cells.items() if column not in self.dropped}
            for name, column in self.sources.items():
                if column in row.cells or column.partition(".")[0] in row.cells:
                    cells[name] = cell_at(row.cells, column)
            if self.joins_instruction:
                parts = (row.cells.get(_INSTRUCTION), row.cells.get("input"))
                texts = [text(part) for part in parts if part is not None]
                cells["input"] = "\n\n".join(filter(str.strip, texts)) if texts else None
            row = Row(row.place, cells)
        for name in self.answers:
            if cells.get(name) is None:
                cells[name] = ""
        return row


def plan_renaming(survey: Survey, mapped: Mapping[str, str], usual: Mapping[str, str]) -> Renaming:
    """`usual` gives the field for each alias that counts in this table."""
    as_written = _plan(survey, mapped, usual, set())
    offered = {usual.get(squashed(column)) for column in survey.filled if column not in VAGUE}
    empty = {name for name in survey.columns if name in offered and name not in (*survey.filled, *mapped)}
    if not empty or survey.sheet.is_imported or exported.MARK in survey.columns:
        return as_written
    # Runs whose answers were hidden had nothing to be labelled, and their ids should go by those answers.
    found = _plan(survey, mapped, usual, empty)
    return replace(found, for_ids=as_written) if empty.isdisjoint(ANSWERS) else found


def _plan(survey: Survey, mapped: Mapping[str, str], usual: Mapping[str, str], empty: set[str]) -> Renaming:
    """The `empty` columns are taken to be absent."""
    sources = {name: column for name, column in mapped.items() if survey.has(column)}
    settled = {name for name, column in mapped.items() if name in sources or not column}
    # Runs are often told apart or grouped by their question, which is then still the input.
    dropped = {
        column
        for name, column in sources.items()
        if name not in ("id", "task") or column == "id" or not is_known(column)
    }
    for name in mapped:
        if name in settled and name in survey.columns and name not in dropped:
            sources[f"original_{name}"] = name
            dropped.add(name)
    kept = [column for column in survey.columns if column not in dropped and column not in empty]
    for name, column in _recognised(survey, kept, settled, usual).items():
        sources[name] = column
        dropped.add(column)
    joins = _INSTRUCTION in usual and "input" not in mapped and _is_like_alpaca(survey, dropped)
    dropped |= {_INSTRUCTION} if joins else set()
    names, sheet = {*sources, *(survey.columns.keys() - dropped)}, survey.sheet
    return Renaming(
        sources,
        frozenset(dropped),
        tuple(name for name in ANSWERS if name in names and sheet.is_grid),
        joins,
    )


def _is_like_alpaca(survey: Survey, dropped: set[str]) -> bool:
    if survey.sheet.is_imported or exported.MARK in survey.columns or {_INSTRUCTION, "input"} & dropped:
        return False
    has_input = "input" in survey.columns and survey.filled.get("input") not in (list, dict)
    return has_input and survey.filled.get(_INSTRUCTION) is str


def _recognised(
    survey: Survey, columns: list[str], settled: set[str], usual: Mapping[str, str]
) -> dict[str, str]:
    candidates: dict[str, list[str]] = {}
    for column in columns:
        name = usual.get(squashed(column))
        is_free = name not in settled and not (name and {name, name.partition(".")[0]} & {*columns})
        if name == "messages" and survey.filled.get(column) not in (list, str):
            continue
        # An object under such a name, like a provider's whole response, is not the text itself.
        if name and is_free and (survey.filled.get(column) is not dict or name == "relevant"):
            candidates.setdefault(name, []).append(column)
    return {name: _only(survey, name, found) for name, found in candidates.items()}


def _only(survey: Survey, name: str, found: list[str]) -> str:
    found = [column for column in found if column in survey.filled] or found[:1]
    first, *others = [column for column in found if column not in VAGUE] or found
    if others:
        raise InputError(
            f"{survey.sheet.name}: {' and '.join(map(quoted, [first, *others]))} could each be the {name}. "
            f"Say which, as in --map {name}={first}.",
            option="map",
        )
    return first


Role = Literal["data", "among_others", "merged", "labels", "verdicts"]
"""`among_others` is one of several tables, and may be about the others' runs. `merged` is such a table
where no other has any, so that its ids become runs."""

_NAMES_A_RUN = frozenset({"id", "task", "trial", "system"})
_SAYS_WHAT_HAPPENED = frozenset(RUN_FIELDS) - _NAMES_A_RUN - {"input", "reference", "tools", "versions"}
_TELLS_RUNS_APART = frozenset({"id", "input", "messages"})


@dataclass(frozen=True, slots=True)
class Layout:
    renaming: Renaming
    makes_runs: bool
    repeats_runs: bool
    """Whether several rows may describe one run."""
    long_labels: bool
    long_verdicts: bool
    raters: tuple[str, ...]
    judges: tuple[str, ...]
    passed_over: tuple[str, ...]
    """The raters' and judges' columns that `--map` leaves out by naming others."""
    has_sources: bool
    unnamed_rater: str | None
    """What an empty rater stands for: nothing, if other rows name one."""
    unnamed_judge: str | None
    decimals: Decimals | None
    spells_out_lists: bool
    """Whether a list in a text's cell can only be written as text. In our own export it is the text."""
    names_its_runs: bool
    """Whether rows have ids or questions, so that one with only an opinion is about no run."""
    texts: Mapping[str, str]
    """In a table about runs that are elsewhere, the column of each text that it has of them."""

    @property
    def opinion_columns(self) -> set[str]:
        columns = {
            *self.raters,
            *self.judges,
            *self.passed_over,
            exported.DEFINITION,
            *([exported.DRAW] if self.raters else ()),
        }
        if self.long_labels:
            columns |= LABEL_COLUMNS
        if self.long_verdicts:
            columns |= VERDICT_COLUMNS
        if self.has_sources:
            columns.add("source")
        if len(self.judges) == 1:
            columns.add("probability")
        return columns


def plan_layout(survey: Survey, mapped: Mapping[str, str], role: Role, *, in_folder: bool) -> Layout:
    renaming = plan_renaming(survey, mapped, _usual_names(survey, mapped, role))
    columns = renaming.columns(survey)
    filled = {name for name, column in columns.items() if column in survey.filled}
    has_content = any(name.partition(".")[0] in RUN_FIELDS for name in filled - _NAMES_A_RUN)
    # Where a table can only be about runs that are elsewhere, it needn't name its one rater or judge.
    is_about_others = role != "data" and "id" in columns and not has_content
    is_export = exported.MARK in survey.columns
    raters, judges = _opinion_columns(survey, columns, mapped, role)
    chosen = {name for name in (*raters, *judges) if mapped.get(name) == columns[name]}
    # Beside a tool's own labels, a run's `label` is a part of the data that was labelled.
    stated = columns.keys() - survey.opinions
    has_one_rater = filled.isdisjoint(raters) and (is_about_others or role == "labels")
    long_labels = "label" in stated and chosen.isdisjoint(raters) and ("rater" in columns or has_one_rater)
    long_verdicts = "verdict" in stated and ("judge" in columns or is_about_others or role == "verdicts")
    if survey.newer_format and (long_labels or role == "labels"):
        raise InputError(survey.newer_format)
    if role == "labels" and not (long_labels or raters or is_export) and survey.sheet.has_users_columns:
        raters = [name for name in columns if could_name_a_rater(name) and name in filled]
        raters = [name for name in raters if survey.filled[columns[name]] not in (list, dict)]
    if is_export:
        raters += [name for name in columns if name.startswith(exported.RULING) and name not in raters]
    is_long = long_labels or long_verdicts
    raters = [] if long_labels or role == "verdicts" else raters
    judges = [] if long_verdicts or role == "labels" else judges
    others = [name for side in (raters, judges) if chosen & {*side} for name in side if name not in chosen]
    only_opinions = is_long or (is_about_others and bool(raters or judges))
    makes_runs = role in ("data", "merged") or (role == "among_others" and not only_opinions)
    layout = Layout(
        renaming,
        makes_runs=makes_runs,
        repeats_runs=is_long or role == "merged",
        long_labels=long_labels and role != "verdicts",
        long_verdicts=long_verdicts and role != "labels",
        raters=tuple(name for name in raters if name not in others),
        judges=tuple(name for name in judges if name not in others),
        passed_over=tuple(others),
        has_sources=bool(raters) and "source" in columns and survey.names_label_sources,
        unnamed_rater=None if "rater" in filled else "human",
        unnamed_judge=None if "judge" in filled else "judge",
        decimals=_decimals(survey, columns),
        spells_out_lists=survey.sheet.is_grid and not is_export,
        names_its_runs=bool(filled & _TELLS_RUNS_APART),
        texts={} if makes_runs else text_columns(columns, imported=survey.sheet.is_imported),
    )
    if not survey.sheet.is_imported:
        _check(survey, layout, columns, role, in_folder)
    return layout


def unread(survey: Survey, layout: Layout) -> tuple[Samples, set[str]]:
    """The columns that nothing reads; and the fields that are read, with `human` and `judge` if they are."""
    columns = layout.renaming.columns(survey)
    read = {name for name in columns if name in RUN_FIELDS or name in layout.opinion_columns}
    present = {name for name in read if columns[name] in survey.filled}
    present |= {"human"} if layout.long_labels or present & {*layout.raters} else set()
    present |= {"judge"} if layout.long_verdicts or present & {*layout.judges} else set()
    rest = [column for name, column in columns.items() if name == column and name not in read]
    return {column: survey.samples.get(column, []) for column in rest}, present


def _opinion_columns(
    survey: Survey, columns: Collection[str], mapped: Mapping[str, str], role: Role
) -> tuple[list[str], list[str]]:
    """The raters' and the judges'."""
    raters, judges = rater_columns(columns), judge_columns(columns)
    if exported.MARK in survey.columns or survey.sheet.is_imported:
        return raters, judges
    own = [name for name in columns if not name.startswith("original_")]
    # Under --labels, any other column may be a rater already.
    are_opinions = role == "verdicts" and not judges and "verdict" not in columns
    more_raters, more_judges = side_last_columns(own, are_opinions=are_opinions)
    if mapped.keys().isdisjoint(raters):
        raters = [*raters_behind(raters, own), *raters, *more_raters]
    return raters, judges + more_judges if mapped.keys().isdisjoint(judges) else judges


def _decimals(survey: Survey, columns: Mapping[str, str]) -> Decimals | None:
    if not survey.sheet.has_decimal_commas:
        return None
    marks = survey.decimal_marks
    return plan_decimals({name: marks[each] for name, each in columns.items() if each in marks}, columns)


def _usual_names(survey: Survey, mapped: Mapping[str, str], role: Role) -> Mapping[str, str]:
    if not survey.sheet.has_users_columns:
        return {}
    if role not in ("labels", "verdicts"):
        return OF_RUNS
    usual, wide = (OF_LABELS, rater_columns) if role == "labels" else (OF_VERDICTS, judge_columns)
    # Beside a `human` or a `judge` column, a score is something else.
    is_wide = bool(wide([*survey.columns, *(name for name in mapped if survey.has(mapped[name]))]))
    return {alias: name for alias, name in usual.items() if name == "id" or not is_wide}


def _check(survey: Survey, layout: Layout, columns: Collection[str], role: Role, in_folder: bool) -> None:
    def refuse(cause: str, cure: str) -> NoReturn:
        raise UnknownColumns(survey.described(cause), cure, *unread(survey, layout))

    has_labels = layout.long_labels or bool(layout.raters)
    has_verdicts = layout.long_verdicts or bool(layout.judges)
    if role == "labels" and not (has_labels and "id" in columns):
        cure = "Give it the columns id, rater and label, or id and one for each rater; or use --map."
        refuse("it is not a table of labels", cure)
    if role == "verdicts" and not (has_verdicts and "id" in columns):
        cure = "Give it the columns id, judge and verdict, or id and judge; or use --map."
        refuse("it is not a table of verdicts", cure)
    if "runid" in columns and "all" in columns:
        cause = survey.described("it is a report of trec_eval's")
        raise NotData(f"{cause} Give the qrels and the run that it was made from.")
    if not any(is_known(name.partition(".")[0]) or is_known(name) for name in columns):
        refuse("none of its columns is a field of a run", NAME_THE_COLUMNS)
    if layout.repeats_runs and "id" not in columns:
        cause = "it lists labels or verdicts but not the runs they are about"
        raise InputError(
            f"{survey.described(cause)} Add an id column, or name it with --map id=COLUMN.", option="map"
        )
    # A folder's settings, questions and lists of users have ids and prompts too.
    has_outcomes = any(name.partition(".")[0] in _SAYS_WHAT_HAPPENED for name in columns)
    if in_folder and not (has_labels or has_verdicts or has_outcomes or survey.sheet.name == "runs.jsonl"):
        refuse("it has no answers, labels or verdicts", NAME_THE_COLUMNS)
