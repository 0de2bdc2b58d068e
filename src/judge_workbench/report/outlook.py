"""A draw, and what its labels will buy."""

from typing import Any

from judge_workbench.errors import counted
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
    verdicts = [" to ".join(map(_level, each["verdicts"])) or "none" for each in outlook["strata"]]
    rows = [
        [
            f"{said} ({each['name']})" if verdicts.count(said) > 1 else said,
            *(f"{each[key]:,}" for key in columns),
        ]
        for said, each in zip(verdicts, outlook["strata"], strict=True)
    ]
    return Table(["Verdict", *columns.values()], rows, numeric=True)


def _level(value: object) -> str:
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
