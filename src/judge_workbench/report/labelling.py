"""What `judge label` prints: the draw, the sheets, the progress and the next command."""

import shlex
from typing import Any

from judge_workbench.errors import counted, quoted, some
from judge_workbench.report.blocks import Block, Table, Text, percent

Data = dict[str, Any]

_WANTED = 0.8


def draw_blocks(data: Data) -> list[Block]:
    if "draw" not in data:
        return []
    draw, outlook = data["draw"], data["outlook"]
    runs = f"{draw['runs']:,} of {counted(outlook['runs'], 'run')} for {data['rubric']}"
    if draw["resumed"]:
        lead = [
            Text(f"Resuming {draw['id']}: {runs}", "strong"),
            Text("It has this size and seed, and isn't finished. To draw more now, give another --seed."),
        ]
    else:
        verb = "Would draw" if data["dry_run"] else "Drew"
        lead = [Text(f"{verb} {runs} ({draw['id']}, seed {draw['seed']})", "strong")]
    return [
        *lead,
        *_width(outlook),
        *_verdict(outlook["verdict"], draw["resumed"] or not data["dry_run"]),
        Text(),
        _strata(outlook),
        Text(f"  These strata follow {outlook['judge']}'s scores. {_second(draw['second'])}", "quiet"),
        *_assumptions(outlook),
    ]


def _width(outlook: Data) -> list[Block]:
    if (width := outlook["width"]) is None:
        return []
    good, useless = (
        f"{width[key] / 2:.2g}" if width["of"] == "mean" else f"{50 * width[key]:.1f}"
        for key in ("good_judge", "useless_judge")
    )
    labels = counted(outlook["labels"], "label") + " in all" * (outlook["looks"] > 1)
    unit = "" if width["of"] == "mean" else " points"
    return [
        Text(
            f"With {labels}, expect people's {width['of']} to within about {good}{unit} if the judge helps, "
            f"and {useless} if it is useless."
        )
    ]


def _verdict(verdict: Data, is_stored: bool) -> list[Block]:
    if verdict.get("level") == "step":
        return [Text("This rubric's trust verdict rests on steps, for which there is no forecast.")]
    if (chance := verdict["chance"]) is None:
        return [Text(f"No number of labels can show this judge trusted: {verdict['reason']}.", "warning")]
    shown = _roughly(chance)
    holds = (
        f"They will hold about {counted(round(verdict['failures']), 'failure')}. "
        if "failures" in verdict
        else ""
    )
    finding = f"{holds}The chance that they show a good judge to be trusted is {shown}"
    if chance >= _WANTED:
        return [Text(f"{finding}.")]
    if needed := verdict["labels_needed"]:
        more = f"about {needed:,} labels in all"
        more = f"a further draw, to {more}," if is_stored else more
        return [Text(f"{finding}; {more} would make it {_WANTED:.0%}.", "warning")]
    return [
        Text(f"{finding}, and even {verdict['most_tried']:,} would leave it under {_WANTED:.0%}.", "warning")
    ]


def _roughly(chance: float) -> str:
    """No finer than the simulation is, and never rounded up to the chance that is wanted."""
    if not 0.05 <= chance <= 0.95:
        return "under 5%" if chance < 0.05 else "over 95%"
    return f"about {min(round(chance * 20) * 5, 75 if chance < _WANTED else 95)}%"


def _strata(outlook: Data) -> Table:
    columns = {"runs": "Runs", "drawn": "Drawn"} | (
        {"drawn_in_all": "In all"} if outlook["looks"] > 1 else {}
    )
    verdicts = [" to ".join(map(_verdict_text, each["verdicts"])) or "none" for each in outlook["strata"]]
    rows = [
        [
            f"{said} ({each['name']})" if verdicts.count(said) > 1 else said,
            *(f"{each[key]:,}" for key in columns),
        ]
        for said, each in zip(verdicts, outlook["strata"], strict=True)
    ]
    return Table(["Verdict", *columns.values()], rows, numeric=True)


def _verdict_text(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _second(count: int) -> str:
    return (
        f"A second rater also gets {count:,} of the drawn runs." if count else "No run gets a second rater."
    )


def _assumptions(outlook: Data) -> list[Block]:
    verdict, notes = outlook["verdict"], []
    if verdict["chance"] is not None:
        bars = " and ".join(f"{name} {bar:g}" for name, bar in verdict["requirements"].items())
        notes.append(
            f"The chance is simulated, for a judge that {_good_judge(verdict['assumed'])}. It must show "
            f"{bars}, and pass its bias tests too."
        )
    if outlook["looks"] > 1:
        notes.append(
            f"This is look {outlook['looks']} at these runs, and the verdict and gates pay for each with "
            "wider intervals. The forecast ignores the labels so far."
        )
    else:
        notes.append(
            "Each further draw is another look, which the verdict and gates pay for with wider intervals."
        )
    return [Text(f"  {each}", "quiet") for each in notes]


def _good_judge(assumed: Data) -> str:
    if "alpha" in assumed:
        return f"agrees with people at an alpha of {assumed['alpha']:g}"
    if "accuracy" in assumed:
        return f"picks people's side {percent(assumed['accuracy'], 0)} of the time"
    fails, passes, rate = (percent(assumed[key], 0) for key in ("fail_recall", "pass_recall", "fail_rate"))
    return f"finds {fails} of failures and {passes} of passes, where {rate} of runs fail"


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
