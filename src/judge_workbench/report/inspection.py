"""How files were understood, and what was written of them."""

from typing import Any

from judge_workbench.errors import counted, one_line, quoted, some
from judge_workbench.readers.data import TableInfo
from judge_workbench.records.transcript import as_text, calls_in, function_of
from judge_workbench.report.blocks import Block, Table, Text
from judge_workbench.report.notices import skipped_rows
from judge_workbench.workflows.convert import ConversionRecord, ExportRecord
from judge_workbench.workflows.inspect import InspectionRecord, ValueCounts

_FILES = 8
_PROBLEMS = 20
_LINE = 85


def inspection_blocks(found: InspectionRecord) -> list[Block]:
    counts = found.counts
    nouns = {
        "run": counts.runs,
        "task": counts.tasks,
        "tool call": counts.tool_calls,
        "label": counts.labels,
        "rater": counts.raters,
        "verdict": counts.verdicts,
        "judge": counts.judges,
    }
    sizes = [counted(count, noun) for noun, count in nouns.items() if count]
    blocks: list[Block] = [Text(f"{found.name}: {', '.join(sizes) or 'nothing could be read'}.", "strong")]
    sections = {"Files": _files(found.files)}
    if found.sample is not None:
        sections |= {
            "Fields": _fields(found),
            "Raters": _value_counts(found.raters, "labels"),
            "Judges": _value_counts(found.judges, "verdicts"),
            "The first run": _sample(found.sample),
            "What can run": _possible(found),
        }
    sections["Notes"] = [Text(f"  {note}") for note in found.notes]
    for title, own in sections.items():
        blocks += [Text(), Text(title, "strong"), *own] if own else []
    blocks += _problems(found)
    if suggested := found.suggested:
        blocks += [Text(), Text("If this is what the columns hold, run:", "strong")]
        blocks.append(Text(f"  {suggested.command}", is_command=True))
    return blocks


def conversion_blocks(done: ConversionRecord) -> list[Block]:
    counts, paths = done.counts, done.written
    files = [
        (counts.runs, "run", paths.runs),
        (counts.labels, "label", paths.labels),
        (counts.verdicts, "verdict", paths.verdicts),
    ]
    lines = [f"Wrote {counted(count, noun)} to {path}." for count, noun, path in files if path]
    return [*map(Text, lines), *skipped_rows(counts.skipped_rows)]


def export_blocks(done: ExportRecord) -> list[Block]:
    size = f"{counted(done.rows, 'row')} of {counted(len(done.columns), 'column')}"
    return [Text(f"Wrote {size} to {done.written}.")]


def _files(files: list[TableInfo]) -> list[Block]:
    rows = [[each.name, each.format, counted(each.rows, "row")] for each in files[:_FILES]]
    rest = [Text(f"  ... and {len(files) - _FILES:,} more.")] if len(files) > _FILES else []
    return [Table(["", "", ""], rows, prose=True), *rest] if files else []


def _fields(found: InspectionRecord) -> list[Block]:
    def sources(field: str) -> str:
        mappings = (pair for each in found.files for pair in each.fields.items())
        columns = dict.fromkeys(column for name, column in mappings if name.partition(".")[0] == field)
        otherwise = "made from the content" if field == "id" else "taken from the messages"
        return ", ".join(columns) or (f"({otherwise})" if found.files else "")

    rows = [[name, f"{count:,}", sources(name)] for name, count in found.fields.items()]
    kept = [Text(f"  Kept as metadata: {some(list(found.metadata), 20)}.")] if found.metadata else []
    return [Table(["field", "runs", "column"], rows, prose=True), *kept]


def _value_counts(givers: list[ValueCounts], noun: str) -> list[Block]:
    def values(each: ValueCounts) -> str:
        shown = [f"{quoted(value, 20)} ({count:,})" for value, count in list(each.values.items())[:5]]
        rest = each.distinct - len(shown)
        return ", ".join(shown) + (f" and {rest:,} more" if rest else "")

    rows = [
        [
            each.name + (f" on {each.rubric}" if each.rubric else ""),
            f"{each.count:,}",
            values(each),
        ]
        for each in givers[:_PROBLEMS]
    ]
    rest = [Text(f"  ... and {len(givers) - len(rows):,} more.")] if len(givers) > len(rows) else []
    return [Table(["name", noun, "values"], rows, prose=True), *rest] if rows else []


def _sample(run: dict[str, Any]) -> list[Block]:
    rows = []
    for name, value in run.items():
        lines = list(map(_message, value)) if name == "messages" and value else [as_text(value)]
        rows += [["" if at else name, one_line(line, _LINE)] for at, line in enumerate(lines)]
    return [Table(["", ""], rows, prose=True)]


def _message(message: Any) -> str:
    if not isinstance(message, dict):
        return str(message)
    calls = map(function_of, calls_in(message))
    made = " ".join(f"{call.get('name')}({as_text(call.get('arguments', ''))})" for call in calls)
    return f"{message.get('role')}: {f'calls {made}' if made else as_text(message.get('content') or '')}"


def _possible(found: InspectionRecord) -> list[Block]:
    families: dict[str, list[str]] = {}
    for each in found.metrics:
        if each.runs:
            families.setdefault(each.family, []).append(each.name)
    rows = [[family, ", ".join(names)] for family, names in families.items()] or [["Metrics", "none"]]
    rows.append(["Rubrics", ", ".join(each.name for each in found.rubrics if not each.missing) or "none"])
    lacking: dict[str, list[str]] = {}
    for rubric in found.rubrics:
        if rubric.missing:
            lacking.setdefault(" and ".join(rubric.missing), []).append(rubric.name)
    hints = [f"  With {fields} in every run: {', '.join(names)}." for fields, names in lacking.items()]
    hints.append("  `judge metrics DATA` says what each of the other metrics needs.")
    return [Table(["", ""], rows, prose=True), *(Text(hint, "quiet") for hint in hints)]


def _problems(found: InspectionRecord) -> list[Block]:
    blocks: list[Block] = []
    bad_rows = found.counts.bad_rows
    if found.skipped:
        blocks += [
            Text(),
            Text(f"Skipped: {counted(bad_rows, 'bad row')}", "warning"),
            *_listed(found.skipped),
        ]
    if not found.problems:
        return blocks or [Text(), Text("Every row can be read.", "good")]
    title = f"Problems, with {counted(bad_rows, 'bad row')}" if bad_rows and not found.skipped else "Problems"
    return [*blocks, Text(), Text(title, "bad"), *_listed(found.problems)]


def _listed(problems: list[str]) -> list[Block]:
    lines = [line for problem in problems for line in problem.split("\n")]
    rest = ["... and more, which --json lists."] if len(lines) > _PROBLEMS else []
    return [Text(f"  {line}") for line in (*lines[:_PROBLEMS], *rest)]
