"""What `judge label` prints: the draw, the sheets, the progress and the next command."""

import shlex

from judge_workbench.calibration.sample_size import (
    WANTED_CHANCE,
    AssumedJudge,
    NoTrustForecast,
    TrustForecast,
)
from judge_workbench.errors import counted, quoted, some
from judge_workbench.report.blocks import Block, Table, Text, percent
from judge_workbench.workflows.label import ChangedLabel, DrawForecast, LabellingRecord, StepLevelTrust

_CHANGES_SHOWN = 10


def label_blocks(record: LabellingRecord) -> list[Block]:
    parts = [draw_blocks(record), _exported(record), _imported(record)]
    if record.dry_run and any(parts):
        parts.append([Text("This was a dry run: nothing was written.", "strong")])
    elif not record.exported:
        parts.append(progress_blocks(record))
    return [block for part in parts if part for block in (Text(), *part)][1:]


def draw_blocks(record: LabellingRecord) -> list[Block]:
    draw, forecast = record.draw, record.outlook
    if draw is None or forecast is None:
        return []
    runs = f"{draw.runs:,} of {counted(forecast.runs, 'run')} for {record.rubric}"
    if draw.resumed:
        lead = [
            Text(f"Resuming {draw.id}: {runs}", "strong"),
            Text("It has this size and seed, and isn't finished. To draw more now, give another --seed."),
        ]
    else:
        verb = "Would draw" if record.dry_run else "Drew"
        lead = [Text(f"{verb} {runs} ({draw.id}, seed {draw.seed})", "strong")]
    return [
        *lead,
        *_width(forecast),
        *_verdict(forecast.verdict, draw.resumed or not record.dry_run),
        Text(),
        _strata(forecast),
        Text(f"  These strata follow {forecast.judge}'s scores. {_second(draw.second)}", "quiet"),
        *_assumptions(forecast),
    ]


def progress_blocks(record: LabellingRecord) -> list[Block]:
    own = record.progress
    headline = f"{own.labelled:,} of {counted(own.drawn, 'drawn run')} labelled for {record.rubric}"
    rest = [
        f"{count:,} {words}" for count, words in ((own.cant_tell, "can't tell"), (own.left, "left")) if count
    ]
    blocks: list[Block] = [Text("; ".join([headline, *rest]), "strong")]
    if own.raters:
        blocks.append(
            Text(f"By rater: {some([f'{quoted(name)} {n:,}' for name, n in own.raters.items()], 10)}.")
        )
    if others := [each for each in own.sources if each != "human"]:
        blocks.append(Text(f"No person gave these labels: their source is {some(others)}.", "warning"))
    if own.passed_over:
        blocks.append(
            Text(
                f"{counted(own.passed_over, 'run')} passed over, with no label though later ones have. "
                "That widens the interval until the gaps are filled.",
                "warning",
            )
        )
    label = _label_command(record)
    if waiting := own.second.wanted - own.second.done:
        blocks.append(Text(f"A second rater has {counted(waiting, 'run')} to label: `{label} --rater NAME`."))
    if own.disagreements:
        blocks.append(
            Text(f"Raters disagree on {counted(own.disagreements, 'run')}: `{label}` settles them.")
        )
    if own.left:
        return [*blocks, Text(f"Next: `{label}` goes on, on the page or with --export.")]
    results, rubric = shlex.quote(record.results), _rubric_flag(record)
    return [*blocks, Text(f"Next: `judge calibrate {results}{rubric}`, and then `judge score {results}`.")]


def _width(forecast: DrawForecast) -> list[Block]:
    if (width := forecast.width) is None:
        return []
    good, useless = (
        f"{each / 2:.2g}" if width.of == "mean" else f"{50 * each:.1f}"
        for each in (width.good_judge, width.useless_judge)
    )
    labels = counted(forecast.labels, "label") + " in all" * (forecast.looks > 1)
    unit = "" if width.of == "mean" else " points"
    return [
        Text(
            f"With {labels}, expect people's {width.of} to within about {good}{unit} if the judge helps, "
            f"and {useless} if it is useless."
        )
    ]


def _verdict(verdict: TrustForecast | NoTrustForecast | StepLevelTrust, is_stored: bool) -> list[Block]:
    if isinstance(verdict, StepLevelTrust):
        return [Text("This rubric's trust verdict rests on steps, for which there is no forecast.")]
    if isinstance(verdict, NoTrustForecast):
        return [Text(f"No number of labels can show this judge trusted: {verdict.reason}.", "warning")]
    chance, failures = verdict.chance, verdict.failures
    holds = "" if failures is None else f"They will hold about {counted(round(failures), 'failure')}. "
    finding = f"{holds}The chance that they show a good judge to be trusted is {_roughly(chance)}"
    if chance >= WANTED_CHANCE:
        return [Text(f"{finding}.")]
    if needed := verdict.labels_needed:
        more = f"about {needed:,} labels in all"
        more = f"a further draw, to {more}," if is_stored else more
        return [Text(f"{finding}; {more} would make it {WANTED_CHANCE:.0%}.", "warning")]
    return [
        Text(
            f"{finding}, and even {verdict.most_tried:,} would leave it under {WANTED_CHANCE:.0%}.", "warning"
        )
    ]


def _roughly(chance: float) -> str:
    """No finer than the simulation is, and never rounded up to the chance that is wanted."""
    if not 0.05 <= chance <= 0.95:
        return "under 5%" if chance < 0.05 else "over 95%"
    return f"about {min(round(chance * 20) * 5, 75 if chance < WANTED_CHANCE else 95)}%"


def _strata(forecast: DrawForecast) -> Table:
    several = forecast.looks > 1
    verdicts = [" to ".join(map(_verdict_text, each.verdicts)) or "none" for each in forecast.strata]
    rows = [
        [
            f"{said} ({each.name})" if verdicts.count(said) > 1 else said,
            *(f"{count:,}" for count in (each.runs, each.drawn, *[each.drawn_in_all] * several)),
        ]
        for said, each in zip(verdicts, forecast.strata, strict=True)
    ]
    return Table(["Verdict", "Runs", "Drawn", *["In all"] * several], rows, numeric=True)


def _verdict_text(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _second(count: int) -> str:
    return (
        f"A second rater also gets {count:,} of the drawn runs." if count else "No run gets a second rater."
    )


def _assumptions(forecast: DrawForecast) -> list[Block]:
    verdict, notes = forecast.verdict, []
    if isinstance(verdict, TrustForecast):
        bars = " and ".join(f"{name} {bar:g}" for name, bar in verdict.requirements.items())
        notes.append(
            f"The chance is simulated, for a judge that {_good_judge(verdict.assumed)}. It must show "
            f"{bars}, and pass its bias tests too."
        )
    if forecast.looks > 1:
        notes.append(
            f"This is look {forecast.looks} at these runs, and the verdict and gates pay for each with "
            "wider intervals. The forecast ignores the labels so far."
        )
    else:
        notes.append(
            "Each further draw is another look, which the verdict and gates pay for with wider intervals."
        )
    return [Text(f"  {each}", "quiet") for each in notes]


def _good_judge(assumed: AssumedJudge) -> str:
    if assumed.alpha is not None:
        return f"agrees with people at an alpha of {assumed.alpha:g}"
    if assumed.accuracy is not None:
        return f"picks people's side {percent(assumed.accuracy, 0)} of the time"
    shares = (assumed.fail_recall, assumed.pass_recall, assumed.fail_rate)
    fails, passes, rate = (percent(each, 0) for each in shares if each is not None)
    return f"finds {fails} of failures and {passes} of passes, where {rate} of runs fail"


def _exported(record: LabellingRecord) -> list[Block]:
    blocks: list[Block] = []
    for each in record.exported or ():
        sheet, *config = each.files
        whose = f" for {each.rater}" if each.rater else ""
        verb = "Would write" if record.dry_run else "Wrote"
        blocks.append(Text(f"{verb} {counted(each.runs, 'run')}{whose} to {sheet}", "strong"))
        if config:
            how = f"In Label Studio, paste {config[0]} as the labelling config, and import the tasks."
            sheet = "EXPORT.json"
        else:
            how = f"Fill in `label` from the top down, with one of: {some(each.labels, 12)}."
        rater = f" --rater {shlex.quote(each.rater)}" if config and each.rater else ""
        command = f"judge label {shlex.quote(record.results)} --import {shlex.quote(sheet)}{rater}"
        blocks += [] if record.dry_run else [Text(how), Text(f"Next: `{command}`")]
    return blocks


def _imported(record: LabellingRecord) -> list[Block]:
    if (own := record.imported) is None:
        return []
    counts = {
        "labels of steps": own.new_steps,
        "changed": len(own.changed),
        "stored already": own.unchanged,
        "left empty": own.empty,
    }
    verb = "Would import" if record.dry_run else "Imported"
    headline = f"{verb} {counted(own.new, 'new label')} from {some(list(map(quoted, own.raters)))}"
    rest = [f"{count:,} {words}" for words, count in counts.items() if count]
    blocks: list[Block] = [Text("; ".join([headline, *rest]), "strong")]
    if recovered := own.recovered_ids:
        pairs = some([f"{quoted(seen)} is {quoted(meant)}" for meant, seen in recovered.items()], 3)
        blocks.append(Text(f"A spreadsheet had changed {counted(len(recovered), 'id')}: {pairs}."))
    if changed := own.changed:
        rows = [
            [each.id + (f", step {each.unit}" if each.unit else ""), each.rater, *_change(each)]
            for each in changed[:_CHANGES_SHOWN]
        ]
        blocks.append(Table(["Changed", "Rater", "From", "To"], rows, prose=True))
        more = f"--json lists all {len(changed):,}. " if len(changed) > len(rows) else ""
        cure = "If these are another person's, import the first sheet again, and this one with --rater."
        blocks.append(Text(f"  {more}{cure}", "quiet"))
    return blocks


def _change(change: ChangedLabel) -> list[str]:
    """The label before and after, each with its source and its note if those changed."""
    before, after, cells = change.from_, change.to, []
    for each in (before, after):
        others = [
            *[each.source] * (before.source != after.source),
            *[each.note] * (before.note != after.note),
        ]
        cells.append(", ".join([each.label or "can't tell", *(quoted(text, 30) for text in others if text)]))
    return cells


def _label_command(record: LabellingRecord) -> str:
    return f"judge label {shlex.quote(record.results)}{_rubric_flag(record)}"


def _rubric_flag(record: LabellingRecord) -> str:
    return f" --rubric {shlex.quote(record.rubric)}" if record.several_rubrics else ""
