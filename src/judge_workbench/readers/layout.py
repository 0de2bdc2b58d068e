"""What a table's rows are (runs, labels, verdicts, or all three), and the column of each field.

A `ColumnProfile` records what the columns hold. From it and `--map`, `plan_layout` makes a `Layout`, which
includes the renaming of columns and the decimal mark of each amount.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NoReturn

from judge_workbench.errors import InputError, option, quoted
from judge_workbench.readers import labels
from judge_workbench.readers.cells import is_blank, text
from judge_workbench.readers.columns import (
    ANSWERS,
    LABEL_COLUMNS,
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
    map_option,
    name_the_columns,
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

_AMOUNTS = ("latency_s", "cost_usd", "usage.first_token_s")

_LONGEST_NUMBER = 30
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WITH_COMMA = re.compile(r"\d+,\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_DECIMAL = re.compile(r"\d[\d.,]*?([.,])\d+([eE][+-]?\d+)?")


def _decimal_mark(cell: Any) -> str | None:
    """The decimal mark that a cell proves, if it proves one."""
    if (
        not isinstance(cell, str)
        or len(cell) > _LONGEST_NUMBER
        or _AMBIGUOUS_NUMBER.fullmatch(cell := cell.strip())
    ):
        return None
    if _THOUSANDS.fullmatch(cell):
        return ","
    found = _DECIMAL.fullmatch(cell)
    return found[1] if found else None


@dataclass(frozen=True, slots=True)
class Decimals:
    """Rewrites the amounts of a file that may have decimal commas."""

    marks: tuple[tuple[str, str | None], ...]
    """Each amount in the table, with its decimal mark where the file shows one."""

    def settle(self, row: Row) -> None:
        for name, mark in self.marks:
            if isinstance(row.cells.get(name), str):
                row.cells[name] = row.read(name, partial(_with_point, mark=mark))


def _plan_decimals(shown: dict[str, set[str]], names: Iterable[str]) -> Decimals:
    """Take each amount's decimal mark from its own column, or else from the other numeric columns."""
    numbers = (name for name in shown if name in _AMOUNTS or name.endswith("probability"))
    everywhere = {mark for name in numbers for mark in shown[name]}
    marks = {name: shown.get(name) or everywhere for name in names if name in _AMOUNTS}
    return Decimals(tuple((name, min(own) if len(own) == 1 else None) for name, own in marks.items()))


def _with_point(cell: str, mark: str | None) -> str:
    spelling = cell.strip()
    if mark == ".":
        return cell
    if not _THOUSANDS.fullmatch(spelling):
        return spelling.replace(",", ".") if _WITH_COMMA.fullmatch(spelling) else cell
    if mark is None and _AMBIGUOUS_NUMBER.fullmatch(spelling):
        raise BadRow(
            f"{quoted(spelling)} could be {spelling.replace('.', '')} or {spelling.replace('.', ',')}, and "
            "the file's other numbers don't show which. Write the one that you mean."
        )
    return spelling.replace(".", "")


_SAMPLED_CHARACTERS = 500


class ColumnProfile:
    """What a sheet's columns hold, gathered while its rows pass through `watch`."""

    def __init__(self, sheet: Sheet, paths: Iterable[str]) -> None:
        self.sheet = sheet
        self.rows = 0
        self.rating_kinds: set[str] = set()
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
        self.newer_format: InputError | None = None
        """The refusal to raise if the rows turn out to be labels."""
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
                        self.rating_kinds.add(entry.kind)
                yield entry
        except InputError as error:
            self.damage = error

    def _take(self, row: Row) -> None:
        cells = row.cells
        if not cells.keys() <= self.columns.keys():
            self._unfilled |= cells.keys() - self.columns.keys()
            self.columns |= dict.fromkeys(cells)
        for column in tuple(self._unfilled) if self._unfilled else ():
            value = _cell_at(cells, column)
            if not is_blank(value):
                self.filled[column] = type(value)
                self._unfilled.remove(column)
        if self.rows <= SAMPLED_ROWS:
            for column, cell in cells.items():
                if not is_blank(cell) and not isinstance(cell, dict):
                    self.samples.setdefault(column, []).append(text(cell)[:_SAMPLED_CHARACTERS])
        if self.sheet.has_decimal_commas:
            for column, cell in cells.items():
                if mark := _decimal_mark(cell):
                    self.decimal_marks.setdefault(column, set()).add(mark)
        if "source" in cells and self.names_label_sources:
            self.names_label_sources = labels.is_source(cells["source"])
        if "format" in cells and self.newer_format is None:
            self._take_format(row)

    def _take_format(self, row: Row) -> None:
        try:
            labels.check_label_format(row)
        except InputError as error:
            self.newer_format = error

    def has(self, column: str) -> bool:
        return column in self.columns or column in self.filled

    def described(self, cause: str) -> str:
        return f"{self.sheet.name}: {cause}; its columns are {listed(self.columns)}."


def _cell_at(cells: dict[str, Any], path: str) -> Any:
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
    """Gives a row's columns our names, by `--map` and by their usual names."""

    sources: dict[str, str]
    """The column that stands for each of these names."""
    dropped: frozenset[str]
    """The columns that no longer go by their own names."""
    answers: tuple[str, ...]
    """Those in which an empty cell is an empty answer."""
    joins_instruction: bool
    """As in Alpaca, where `instruction` is the question and `input` only what it is about."""
    for_ids: "Renaming | None" = None
    """Where a usual name replaced an empty column: the renaming without that, which keeps ids stable."""

    def columns(self, profile: ColumnProfile) -> dict[str, str]:
        """Every name that rows will have, with the column that it comes from."""
        return {column: column for column in profile.columns if column not in self.dropped} | self.sources

    def apply(self, row: Row) -> Row:
        cells = row.cells
        if self.dropped or self.sources:
            cells = {column: value for column, value in cells.items() if column not in self.dropped}
            for name, column in self.sources.items():
                if column in row.cells or column.partition(".")[0] in row.cells:
                    cells[name] = _cell_at(row.cells, column)
            if self.joins_instruction:
                parts = (row.cells.get(_INSTRUCTION), row.cells.get("input"))
                texts = [text(part) for part in parts if part is not None]
                cells["input"] = "\n\n".join(filter(str.strip, texts)) if texts else None
            row = Row(row.place, cells)
        for name in self.answers:
            if cells.get(name) is None:
                cells[name] = ""
        return row


def _plan_renaming(profile: ColumnProfile, mapped: Mapping[str, str], usual: Mapping[str, str]) -> Renaming:
    """`usual` gives the field for each alias that counts in this table."""
    as_written = _renaming(profile, mapped, usual, set())
    offered = {usual.get(squashed(column)) for column in profile.filled if column not in VAGUE}
    empty = {name for name in profile.columns if name in offered and name not in (*profile.filled, *mapped)}
    if not empty or profile.sheet.is_imported or exported.MARK in profile.columns:
        return as_written
    # Runs whose answers were hidden had nothing to be labelled, and their ids should go by those answers.
    found = _renaming(profile, mapped, usual, empty)
    return replace(found, for_ids=as_written) if empty.isdisjoint(ANSWERS) else found


def _renaming(
    profile: ColumnProfile, mapped: Mapping[str, str], usual: Mapping[str, str], empty: set[str]
) -> Renaming:
    """The renaming, with the `empty` columns taken to be absent."""
    sources = {name: column for name, column in mapped.items() if profile.has(column)}
    settled = {name for name, column in mapped.items() if name in sources or not column}
    # Runs are often told apart or grouped by their question, which is then still the input.
    dropped = {
        column
        for name, column in sources.items()
        if name not in ("id", "task") or column == "id" or not is_known(column)
    }
    for name in mapped:
        if name in settled and name in profile.columns and name not in dropped:
            sources[f"original_{name}"] = name
            dropped.add(name)
    kept = [column for column in profile.columns if column not in dropped and column not in empty]
    for name, column in _recognised(profile, kept, settled, usual).items():
        sources[name] = column
        dropped.add(column)
    joins = _INSTRUCTION in usual and "input" not in mapped and _is_like_alpaca(profile, dropped)
    dropped |= {_INSTRUCTION} if joins else set()
    names, sheet = {*sources, *(profile.columns.keys() - dropped)}, profile.sheet
    return Renaming(
        sources,
        frozenset(dropped),
        tuple(name for name in ANSWERS if name in names and sheet.is_grid),
        joins,
    )


def _is_like_alpaca(profile: ColumnProfile, dropped: set[str]) -> bool:
    if profile.sheet.is_imported or exported.MARK in profile.columns or {_INSTRUCTION, "input"} & dropped:
        return False
    has_input = "input" in profile.columns and profile.filled.get("input") not in (list, dict)
    return has_input and profile.filled.get(_INSTRUCTION) is str


def _recognised(
    profile: ColumnProfile, columns: list[str], settled: set[str], usual: Mapping[str, str]
) -> dict[str, str]:
    candidates: dict[str, list[str]] = {}
    for column in columns:
        name = usual.get(squashed(column))
        is_free = name not in settled and not (name and {name, name.partition(".")[0]} & {*columns})
        if name == "messages" and profile.filled.get(column) not in (list, str):
            continue
        # An object under such a name, like a provider's whole response, is not the text itself.
        if name and is_free and (profile.filled.get(column) is not dict or name == "relevant"):
            candidates.setdefault(name, []).append(column)
    return {name: _only_candidate(profile, name, found) for name, found in candidates.items()}


def _only_candidate(profile: ColumnProfile, name: str, found: list[str]) -> str:
    found = [column for column in found if column in profile.filled] or found[:1]
    first, *others = [column for column in found if column not in VAGUE] or found
    if others:
        raise InputError(
            f"{profile.sheet.name}: {' and '.join(map(quoted, [first, *others]))} could each be the {name}. "
            f"Say which, as in {map_option(name, first)}.",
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
    """How to read a sheet's rows."""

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
    """The name for an empty rater; `None` if other rows name one, which makes it an error."""
    unnamed_judge: str | None
    decimals: Decimals | None
    spells_out_lists: bool
    """Whether a list in a text's cell can only be written as text. In our own export it is the text."""
    names_its_runs: bool
    """Whether rows have ids or questions, so that one with only a rating is about no run."""
    texts: Mapping[str, str]
    """In a table about runs that are elsewhere, the column of each text that it has of them."""

    @property
    def rating_columns(self) -> set[str]:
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


def plan_layout(profile: ColumnProfile, mapped: Mapping[str, str], role: Role, *, in_folder: bool) -> Layout:
    renaming = _plan_renaming(profile, mapped, _usual_names(profile, mapped, role))
    columns = renaming.columns(profile)
    filled = {name for name, column in columns.items() if column in profile.filled}
    has_content = any(name.partition(".")[0] in RUN_FIELDS for name in filled - _NAMES_A_RUN)
    # Where a table can only be about runs that are elsewhere, it needn't name its one rater or judge.
    is_about_others = role != "data" and "id" in columns and not has_content
    is_export = exported.MARK in profile.columns
    raters, judges = _rating_columns(profile, columns, mapped, role)
    chosen = {name for name in (*raters, *judges) if mapped.get(name) == columns[name]}
    # Beside a tool's own labels, a run's `label` is a part of the data that was labelled.
    stated = columns.keys() - profile.rating_kinds
    has_one_rater = filled.isdisjoint(raters) and (is_about_others or role == "labels")
    long_labels = "label" in stated and chosen.isdisjoint(raters) and ("rater" in columns or has_one_rater)
    long_verdicts = "verdict" in stated and ("judge" in columns or is_about_others or role == "verdicts")
    if profile.newer_format and (long_labels or role == "labels"):
        raise profile.newer_format
    if role == "labels" and not (long_labels or raters or is_export) and profile.sheet.has_users_columns:
        raters = [name for name in columns if could_name_a_rater(name) and name in filled]
        raters = [name for name in raters if profile.filled[columns[name]] not in (list, dict)]
    if is_export:
        raters += [name for name in columns if name.startswith(exported.RULING) and name not in raters]
    is_long = long_labels or long_verdicts
    raters = [] if long_labels or role == "verdicts" else raters
    judges = [] if long_verdicts or role == "labels" else judges
    others = [name for side in (raters, judges) if chosen & {*side} for name in side if name not in chosen]
    only_ratings = is_long or (is_about_others and bool(raters or judges))
    makes_runs = role in ("data", "merged") or (role == "among_others" and not only_ratings)
    layout = Layout(
        renaming,
        makes_runs=makes_runs,
        repeats_runs=is_long or role == "merged",
        long_labels=long_labels and role != "verdicts",
        long_verdicts=long_verdicts and role != "labels",
        raters=tuple(name for name in raters if name not in others),
        judges=tuple(name for name in judges if name not in others),
        passed_over=tuple(others),
        has_sources=bool(raters) and "source" in columns and profile.names_label_sources,
        unnamed_rater=None if "rater" in filled else "human",
        unnamed_judge=None if "judge" in filled else "judge",
        decimals=_decimals(profile, columns),
        spells_out_lists=profile.sheet.is_grid and not is_export,
        names_its_runs=bool(filled & _TELLS_RUNS_APART),
        texts={} if makes_runs else text_columns(columns, imported=profile.sheet.is_imported),
    )
    if not profile.sheet.is_imported:
        _require_usable_columns(profile, layout, columns, role, in_folder)
    return layout


def unread(profile: ColumnProfile, layout: Layout) -> tuple[Samples, set[str]]:
    """Samples of the columns that nothing reads; and the fields that are read, `human` and `judge` too."""
    columns = layout.renaming.columns(profile)
    read = {name for name in columns if name in RUN_FIELDS or name in layout.rating_columns}
    present = {name for name in read if columns[name] in profile.filled}
    present |= {"human"} if layout.long_labels or present & {*layout.raters} else set()
    present |= {"judge"} if layout.long_verdicts or present & {*layout.judges} else set()
    rest = [column for name, column in columns.items() if name == column and name not in read]
    return {column: profile.samples.get(column, []) for column in rest}, present


def _rating_columns(
    profile: ColumnProfile, columns: Collection[str], mapped: Mapping[str, str], role: Role
) -> tuple[list[str], list[str]]:
    """The raters' columns, and the judges'."""
    raters, judges = rater_columns(columns), judge_columns(columns)
    if exported.MARK in profile.columns or profile.sheet.is_imported:
        return raters, judges
    own = [name for name in columns if not name.startswith("original_")]
    # Under --labels, any other column may be a rater already.
    are_ratings = role == "verdicts" and not judges and "verdict" not in columns
    more_raters, more_judges = side_last_columns(own, are_ratings=are_ratings)
    if mapped.keys().isdisjoint(raters):
        raters = [*raters_behind(raters, own), *raters, *more_raters]
    return raters, judges + more_judges if mapped.keys().isdisjoint(judges) else judges


def _decimals(profile: ColumnProfile, columns: Mapping[str, str]) -> Decimals | None:
    if not profile.sheet.has_decimal_commas:
        return None
    marks = profile.decimal_marks
    return _plan_decimals({name: marks[each] for name, each in columns.items() if each in marks}, columns)


def _usual_names(profile: ColumnProfile, mapped: Mapping[str, str], role: Role) -> Mapping[str, str]:
    if not profile.sheet.has_users_columns:
        return {}
    if role not in ("labels", "verdicts"):
        return OF_RUNS
    usual, wide = (OF_LABELS, rater_columns) if role == "labels" else (OF_VERDICTS, judge_columns)
    # Beside a `human` or a `judge` column, a score is something else.
    is_wide = bool(wide([*profile.columns, *(name for name in mapped if profile.has(mapped[name]))]))
    return {alias: name for alias, name in usual.items() if name == "id" or not is_wide}


def _require_usable_columns(
    profile: ColumnProfile, layout: Layout, columns: Collection[str], role: Role, in_folder: bool
) -> None:
    def refuse(cause: str, cure: str) -> NoReturn:
        raise UnknownColumns(profile.described(cause), cure, *unread(profile, layout))

    has_labels = layout.long_labels or bool(layout.raters)
    has_verdicts = layout.long_verdicts or bool(layout.judges)
    if role == "labels" and not (has_labels and "id" in columns):
        cure = (
            f"Give it the columns id, rater and label, or id and one for each rater; or use {option('map')}."
        )
        refuse("it is not a table of labels", cure)
    if role == "verdicts" and not (has_verdicts and "id" in columns):
        cure = f"Give it the columns id, judge and verdict, or id and judge; or use {option('map')}."
        refuse("it is not a table of verdicts", cure)
    if "runid" in columns and "all" in columns:
        cause = profile.described("it is a report of trec_eval's")
        raise NotData(f"{cause} Give the qrels and the run that it was made from.")
    if not any(is_known(name.partition(".")[0]) or is_known(name) for name in columns):
        refuse("none of its columns is a field of a run", name_the_columns())
    if layout.repeats_runs and "id" not in columns:
        cause = "it lists labels or verdicts but not the runs they are about"
        raise InputError(
            f"{profile.described(cause)} Add an id column, or name it with {map_option('id', 'COLUMN')}.",
            option="map",
        )
    # A folder's settings, questions and lists of users have ids and prompts too.
    has_outcomes = any(name.partition(".")[0] in _SAYS_WHAT_HAPPENED for name in columns)
    if in_folder and not (has_labels or has_verdicts or has_outcomes or profile.sheet.name == "runs.jsonl"):
        refuse("it has no answers, labels or verdicts", name_the_columns())
