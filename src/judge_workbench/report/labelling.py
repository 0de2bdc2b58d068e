"""What `judge label` prints: the draw, the sheets, the progress and the next command."""

import shlex
from typing import Any

from judge_workbench.errors import counted, quoted, some
from judge_workbench.report.blocks import Block, Table, Text
from judge_workbench.report.outlook import draw_blocks

Data = dict[str, Any]

_CHANGES_SHOWN = 10


def label_blocks(data: Data) -> list[Block]:
    parts = [draw_blocks(data), _exported(data), _imported(data)]
    if data["dry_run"] and any(parts):
        parts.append([Text("This was a dry run: nothing was written.", "strong")])
    elif not data.get("exported"):
        parts.append(progress_blocks(data))
    return [block for part in parts if part for block in (Text(), *part)][1:]


def progress_blocks(data: Data) -> list[Block]:
    own = data["progress"]
    headline = f"{own['labelled']:,} of {counted(own['drawn'], 'drawn run')} labelled for {data['rubric']}"
    rest = [
        f"{own[key]:,} {words}" for key, words in (("cant_tell", "can't tell"), ("left", "left")) if own[key]
    ]
    blocks: list[Block] = [Text("; ".join([headline, *rest]), "strong")]
    if own["raters"]:
        blocks.append(
            Text(f"By rater: {some([f'{quoted(name)} {n:,}' for name, n in own['raters'].items()], 10)}.")
        )
    if others := [each for each in own["sources"] if each != "human"]:
        blocks.append(Text(f"No person gave these labels: their source is {some(others)}.", "warning"))
    if own["passed_over"]:
        blocks.append(
            Text(
                f"{counted(own['passed_over'], 'run')} passed over, with no label though later ones have. "
                "That widens the interval until the gaps are filled.",
                "warning",
            )
        )
    label = _label_command(data)
    if waiting := own["second"]["wanted"] - own["second"]["done"]:
        blocks.append(Text(f"A second rater has {counted(waiting, 'run')} to label: `{label} --rater NAME`."))
    if own["disagreements"]:
        blocks.append(
            Text(f"Raters disagree on {counted(own['disagreements'], 'run')}: `{label}` settles them.")
        )
    if own["left"]:
        return [*blocks, Text(f"Next: `{label}` goes on, on the page or with --export.")]
    results, rubric = shlex.quote(data["results"]), _rubric_flag(data)
    return [*blocks, Text(f"Next: `judge calibrate {results}{rubric}`, and then `judge score {results}`.")]


def _exported(data: Data) -> list[Block]:
    blocks: list[Block] = []
    for each in data.get("exported", ()):
        sheet, *config = each["files"]
        whose = f" for {each['rater']}" if each["rater"] else ""
        verb = "Would write" if data["dry_run"] else "Wrote"
        blocks.append(Text(f"{verb} {counted(each['runs'], 'run')}{whose} to {sheet}", "strong"))
        if config:
            how = f"In Label Studio, paste {config[0]} as the labelling config, and import the tasks."
            sheet = "EXPORT.json"
        else:
            how = f"Fill in `label` from the top down, with one of: {some(each['labels'], 12)}."
        rater = f" --rater {shlex.quote(each['rater'])}" if config and each["rater"] else ""
        command = f"judge label {shlex.quote(data['results'])} --import {shlex.quote(sheet)}{rater}"
        blocks += [] if data["dry_run"] else [Text(how), Text(f"Next: `{command}`")]
    return blocks


def _imported(data: Data) -> list[Block]:
    if "imported" not in data:
        return []
    own = data["imported"]
    counts = {
        "labels of steps": own["new_steps"],
        "changed": len(own["changed"]),
        "stored already": own["unchanged"],
        "left empty": own["empty"],
    }
    verb = "Would import" if data["dry_run"] else "Imported"
    headline = f"{verb} {counted(own['new'], 'new label')} from {some(list(map(quoted, own['raters'])))}"
    rest = [f"{count:,} {words}" for words, count in counts.items() if count]
    blocks: list[Block] = [Text("; ".join([headline, *rest]), "strong")]
    if recovered := own["recovered_ids"]:
        pairs = some([f"{quoted(seen)} is {quoted(meant)}" for meant, seen in recovered.items()], 3)
        blocks.append(Text(f"A spreadsheet had changed {counted(len(recovered), 'id')}: {pairs}."))
    if changed := own["changed"]:
        rows = [
            [each["id"] + (f", step {each['unit']}" if each["unit"] else ""), each["rater"], *_change(each)]
            for each in changed[:_CHANGES_SHOWN]
        ]
        blocks.append(Table(["Changed", "Rater", "From", "To"], rows, prose=True))
        more = f"--json lists all {len(changed):,}. " if len(changed) > len(rows) else ""
        cure = "If these are another person's, import the first sheet again, and this one with --rater."
        blocks.append(Text(f"  {more}{cure}", "quiet"))
    return blocks


def _change(change: Data) -> list[str]:
    before, after = change["from"], change["to"]
    differing = [key for key in ("source", "note") if before[key] != after[key]]
    return [
        ", ".join([each["label"] or "can't tell", *(quoted(each[key], 30) for key in differing if each[key])])
        for each in (before, after)
    ]


def _label_command(data: Data) -> str:
    return f"judge label {shlex.quote(data['results'])}{_rubric_flag(data)}"


def _rubric_flag(data: Data) -> str:
    return f" --rubric {shlex.quote(data['rubric'])}" if data["several_rubrics"] else ""
