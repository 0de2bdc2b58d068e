"""A comparison, with the decision first."""

import shlex
from itertools import permutations
from typing import Any

from judge_workbench.errors import counted, some
from judge_workbench.report.blocks import Block, Table, Text, Tone, caveats, number, percent, rate
from judge_workbench.report.checks import FORMATS
from judge_workbench.report.common import VERDICT_TONES, about_the_data
from judge_workbench.report.rubric_scores import whose

Record = dict[str, Any]

_STANDINGS = {"none": "NOT CALIBRATED"}
_SHRINKS = (
    "A judge's errors shrink a raw difference, and one that favours a system's style can invent it. "
    "`judge label` on both sides corrects for both."
)


def signed(value: float, unit: str) -> str:
    """A difference of shares is in points."""
    size = (
        f"{abs(value) * 100:.{2 if 0 < abs(value) < 0.001 else 1}f}"
        if unit == "share"
        else FORMATS[unit](abs(value))
    )
    return size if value == 0 else f"{'+' if value > 0 else '-'}{size}"


def change(metric: Record) -> str:
    found, unit = metric["difference"], metric["unit"]
    if found["value"] is None:
        return "undefined"
    ends = (
        "no interval"
        if found["low"] is None
        else f"{signed(found['low'], unit)} to {signed(found['high'], unit)}"
    )
    return f"{signed(found['value'], unit)}{' points' * (unit == 'share')} ({ends})"


def standing_note(rubric: str, sides: list[Record]) -> list[Block]:
    """One line for each judge and standing that the sides have."""
    names: dict[tuple[str, str], list[str]] = {}
    for side in sides:
        about = side["rubrics"][rubric]
        if about["judge"]:
            names.setdefault((about["judge"], about["calibration"]), []).append(side["name"])
    return [
        Text(
            f"{rubric}, judged by {judge}: {_STANDINGS.get(state, state.upper())}"
            f"{' on ' + ', '.join(own) if len(names) > 1 else ''}.",
            VERDICT_TONES.get(state, "warning"),
        )
        for (judge, state), own in names.items()
    ]


def labels_note(rubric: str, sides: list[Record]) -> Block:
    about = [side["rubrics"][rubric]["corrected"] for side in sides]
    sources = {name: count for each in about for name, count in each["sources"].items()}
    assumed = "; and that ".join(dict.fromkeys(line for each in about for line in each["assumptions"]))
    basis = f"The corrected figure, {whose({'sources': sources})}, decides in its place."
    return Text(basis + f" It assumes that {assumed}." * bool(assumed), "quiet")


def judge_notes(comparisons: list[Record]) -> list[Block]:
    sides = [comparisons[0]["first"], *(each["second"] for each in comparisons)]
    having = {name for side in sides for name, each in side["rubrics"].items() if each["judge"]}
    judged = [m for each in comparisons for m in each["metrics"].values() if m["rubric"] in having]
    labelled = {each["rubric"] for each in judged if not each["decides"] and "doubt" not in each}
    blocks: list[Block] = []
    for rubric in dict.fromkeys(each["rubric"] for each in judged):
        own = [side for side in sides if rubric in side["rubrics"]]
        blocks += standing_note(rubric, own)
        if rubric in labelled:
            blocks.append(labels_note(rubric, own))
    if any(each["rubric"] not in labelled and each["difference"]["value"] is not None for each in judged):
        blocks.append(Text(_SHRINKS, "quiet"))
    return [Text(), *blocks] if blocks else []


def origin_notes(sides: list[Record]) -> list[Block]:
    return list(dict.fromkeys(block for side in sides for block in about_the_data(side)))


def cells(metric: Record) -> list[str]:
    return [_own(metric, "first"), _own(metric, "second"), change(metric), _p(metric), _outcome(metric)]


def _own(metric: Record, side: str) -> str:
    value = metric[side]["value"]
    return "" if value is None else FORMATS[metric["unit"]](value)


def _p(metric: Record) -> str:
    p = metric["p_holm"]
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _outcome(metric: Record) -> str:
    if metric["p"] is None:
        return ""
    return str(metric["outcome"]) + ", by the judge" * (
        not metric["decides"] and metric["outcome"] != "not settled"
    )


def table_notes(metrics: Record) -> list[Block]:
    """Bounds are shown for rates, and for any metric where they leave its sign open."""
    notes: dict[str, list[str]] = {}
    for name, each in metrics.items():
        if any(each["unscored"]):
            note, bounds, unit = (
                "unscored runs: {:,} and {:,}".format(*each["unscored"]),
                each["bounds"],
                each["unit"],
            )
            if bounds and (unit == "share" or bounds[0] <= 0 <= bounds[1]):
                ends = " and ".join(signed(end, unit) for end in bounds) + " points" * (unit == "share")
                note += f"; whichever way they went, the difference here lies between {ends}"
            notes.setdefault(note, []).append(name)
    unscored = [Text(f"  {', '.join(names)}: {note}.", "warning") for note, names in notes.items()]
    return [*unscored, *caveats((name, each["difference"]) for name, each in metrics.items())]


_MOST_FLIPS = 5
_CAVEAT = (
    "That is in all, for an 80% chance if the true difference is the one seen. It may well be smaller, or "
    "none: half of it takes up to four times as many. Fix the size first, since looking until it settles "
    "finds false differences."
)


def flip_blocks(metrics: Record) -> list[Block]:
    rows = []
    for key, each in metrics.items():
        for way in ("down", "up") if "flips" in each and not each["same_as"] else ():
            if count := (own := each["flips"][way])["count"]:
                named = [_task(task) for task in own["tasks"][:_MOST_FLIPS]]
                rest = f" and {count - len(named):,} more" * (count > len(named))
                is_gain = (way == "up") == (each["better"] == "higher")
                rows.append([key, f"{count:,} {'better' if is_gain else 'worse'}", ", ".join(named) + rest])
    return [Text(), Text("Tasks that flipped", "strong"), Table([""] * 3, rows, prose=True)] if rows else []


def _task(task: Record) -> str:
    name = task["task"] or f"run {task['runs'][1]}"
    whole = {task["first"], task["second"]} == {0, 1}
    return str(name) if whole else f"{name} ({percent(task['first'], 0)} to {percent(task['second'], 0)})"


def size_blocks(metrics: Record) -> list[Block]:
    rows = [
        [key, " and ".join(f"{_rounded(count)} {noun}" for noun, count in each["needed"].items())]
        for key, each in metrics.items()
        if each.get("needed") and each["decides"] and each["better"] and not each["same_as"]
    ]
    return (
        [Text(), Text("What would settle it", "strong"), Table(["", ""], rows), Text(_CAVEAT, "quiet")]
        if rows
        else []
    )


def _rounded(count: int) -> str:
    """Up, to two figures, as it is no more exact."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return "over a million" if count > 10**6 else f"about {-(-count // step) * step:,}"


_MOST_MATCHES = 20
_KINDS = {
    "win_rate": "the judge's win rate",
    "length_controlled": "at equal length",
    "corrected": "corrected by labels",
}


def as_listed(matches: list[Record]) -> list[Record]:
    """The settled ones first, and each from the side that is ahead."""
    return list(map(_winner_first, sorted(matches, key=lambda each: (not each["winner"], -each["pairs"]))))


def has_judge(found: Record) -> bool:
    return found["of"]["rubrics"][found["rubric"]]["judge"] is not None


def basis_notes(found: Record) -> list[Block]:
    """Whose verdicts or labels the match-ups rest on."""
    notes = standing_note(found["rubric"], [found["of"]])
    if has_judge(found) and any(each["decided_by"] == "corrected" for each in found["matches"]):
        notes.append(labels_note(found["rubric"], [found["of"]]))
    return notes


def _by_labels(found: Record) -> str:
    about = found["of"]["rubrics"][found["rubric"]]["corrected"] or {}
    return whose(about) if about.get("sources") else "by the labels"


def tournament_blocks(found: Record, everything: bool) -> list[Block]:
    matches = as_listed(found["matches"])
    shown = matches if everything else matches[:_MOST_MATCHES]
    blocks, is_judged = _headline(found, matches), has_judge(found)
    by = "by the judge" if is_judged else _by_labels(found)
    if shown:
        kinds = {kind: title for kind, title in _KINDS.items() if kind in shown[0]}
        if not is_judged:
            has_rate = any(each["corrected"]["value"] is not None for each in shown)
            kinds = {"corrected": by} | (
                {"length_controlled": kinds["length_controlled"]} if has_rate else {}
            )
        rows = [
            [
                f"{each['system']} over {each['against']}{' *' * bool(each['winner'])}",
                f"{each['pairs']:,}",
                *(rate(each[kind], 0) for kind in kinds),
            ]
            for each in shown
        ]
        blocks += [Text(), Table(["", "pairs", *kinds.values()], rows), *_notes(shown, kinds, is_judged)]
        allowing = f", allowing for {len(matches):,} match-ups (Holm)" * (len(matches) > 1)
        blocks.append(Text(f"  A tie is half a win. * is settled{allowing}.", "quiet"))
    for doubt in dict.fromkeys(each["doubt"] for each in matches if "doubt" in each):
        blocks.append(Text(f"  The judge doesn't decide, since {doubt}.", "warning"))
    if rest := len(matches) - len(shown):
        blocks.append(Text(f"  --all shows {rest:,} more.", "quiet"))
    if alone := found["against_itself"]:
        blocks.append(Text(f"  Left out: {counted(alone, 'pair')} of a system against itself.", "warning"))
    if ranking := found["ranking"]:
        rows = [
            [each["system"], number(each["rating"], 0), f"{each['rating'].get('n', 0):,} pairs"]
            for each in ranking
        ]
        blocks += [
            Text(),
            Text(f"Bradley-Terry ranking, {by}; a lead of 400 is odds of 10 to 1", "strong"),
            Table([""] * 3, rows),
        ]
        blocks += caveats((each["system"], each["rating"]) for each in ranking)
    return [*blocks, Text(), *basis_notes(found)] if is_judged else blocks


def _headline(found: Record, matches: list[Record]) -> list[Block]:
    where, won = f"in {found['of']['name']}", [each for each in matches if each["winner"]]
    if not matches:
        return [Text(f"No two of these systems meet {where}.", "warning")]
    if len(matches) > 1:
        beats = some([f"{each['system']} beats {each['against']}" for each in won], 3)
        count = Text(f"{len(won):,} of {len(matches):,} match-ups are settled {where}", "strong")
        return [count, *[Text(f"{beats}.")] * bool(won)]
    match = matches[0]
    blocks: list[Block] = [
        Text(f"BETTER  {match['system']} against {match['against']} {where}", "good")
        if won
        else Text(f"NOT SETTLED  {match['system']} against {match['against']} {where}", "warning")
    ]
    if (lead := match[match["decided_by"]])["value"] is not None:
        blocks.append(Text(f"{match['system']} wins {rate(lead)} of {counted(match['pairs'], 'pair')}."))
    even = match["length_controlled"]
    if won and match["decided_by"] == "win_rate" and even.get("low") is not None and even["low"] <= 0.5:
        blocks.append(
            Text(f"That may be its length: with equal lengths it would win {rate(even)}.", "warning")
        )
    return blocks


def _winner_first(match: Record) -> Record:
    """From the side of the system that is ahead."""
    if (value := match[match["decided_by"]]["value"]) is None or value >= 0.5:
        return match
    turned = {kind: _opposite(match[kind]) for kind in _KINDS if kind in match}
    bounds = match["bounds"] and [1 - end for end in reversed(match["bounds"])]
    return match | turned | {"system": match["against"], "against": match["system"], "bounds": bounds}


def _opposite(share: Record) -> Record:
    sources = {"value": "value", "low": "high", "high": "low"}
    return share | {
        key: 1 - share[source] for key, source in sources.items() if share.get(source) is not None
    }


def _notes(matches: list[Record], kinds: dict[str, str], is_judged: bool) -> list[Block]:
    reasons = dict.fromkeys((kind, each[kind].get("reason")) for kind in kinds for each in matches)
    blocks: list[Block] = [
        Text(f"  {kinds[kind]}: {why.rstrip('.')}.", "quiet") for kind, why in reasons if why
    ]
    for each in matches:
        if each["unscored"]:
            name, ends = (
                f"{each['system']} over {each['against']}",
                " and ".join(map(percent, each["bounds"])),
            )
            lost = counted(each["unscored"], "unscored pair" if is_judged else "unlabelled or disputed pair")
            what = "the judge's rate" if is_judged else "the rate"
            blocks.append(Text(f"  {name}: with its {lost}, {what} is between {ends}.", "warning"))
    return blocks


_TONES: dict[str, Tone] = {
    "better": "good",
    "worse": "bad",
    "mixed": "warning",
    "different": "strong",
    "not settled": "warning",
}
_PAIRED_BY = {"task": "task", "id": "run id", "input": "identical input"}
_MOST_NAMED = 3


def comparison_blocks(result: Record, everything: bool = False) -> list[Block]:
    comparisons, blocks = result["comparisons"], list[Block]()
    if len(comparisons) == 1:
        blocks += _one(comparisons[0], result["tests"], everything)
    elif comparisons:
        blocks += _several(comparisons, result["tests"], everything)
    if comparisons:
        blocks += judge_notes(comparisons)
        for rubric in dict.fromkeys(each["rubric"] for each in result["pairs"]):
            blocks.append(
                Text(
                    f"{rubric}: its difference is in the win rate of output a, whichever system that is.",
                    "quiet",
                )
            )
    for each in result["pairs"]:
        blocks += [*[Text()] * bool(blocks), *tournament_blocks(each, everything)]
    sides = [each[side] for each in comparisons for side in ("first", "second")]
    return blocks + origin_notes([*sides, *(each["of"] for each in result["pairs"])])


def _one(found: Record, tests: int, everything: bool) -> list[Block]:
    metrics, names = found["metrics"], [found[side]["name"] for side in ("first", "second")]
    shown = _shown(metrics, everything)
    rows = [[key, *cells(each)] for key, each in shown.items()]
    blocks: list[Block] = [
        Text(f"{found['verdict'].upper()}  {names[1]} against {names[0]}", _TONES[found["verdict"]]),
        *map(Text, _doubts(metrics)),
        *_decision(metrics),
        *_pairing(found),
        Text(),
        Table(["", "first", "second", "second less first (95% interval)", "p, Holm", ""], rows),
        *table_notes(shown),
    ]
    if rest := len(metrics) - len(shown):
        blocks.append(
            Text(
                f"  {counted(rest, 'more metric')}, unsettled or the same as one here: --all shows them.",
                "quiet",
            )
        )
    if found["not_shared"]:
        blocks.append(Text(f"  On one side only: {some(list(found['not_shared']), 8)}.", "quiet"))
    return [*blocks, *_holm(tests), *flip_blocks(shown), *size_blocks(shown)]


def _several(comparisons: list[Record], tests: int, everything: bool) -> list[Block]:
    verdicts = [each["verdict"] for each in comparisons]
    baseline = comparisons[0]["first"]["name"]
    tally = ", ".join(f"{verdicts.count(each)} {each}" for each in _TONES if each in verdicts)
    blocks: list[Block] = [Text(f"{len(comparisons)} systems against {baseline}: {tally}", "strong")]
    for each in comparisons:
        if findings := [*_doubts(each["metrics"]), *_findings(each["metrics"])]:
            blocks.append(Text(f"{each['second']['name']}: {' '.join(findings)}"))
    for key in dict.fromkeys(key for each in comparisons for key in _shown(each["metrics"], everything)):
        own = [
            (each["second"]["name"], each["pairing"], each["metrics"][key])
            for each in comparisons
            if key in each["metrics"]
        ]
        rows = [[name, f"{pairs['shared']:,}", *cells(each)] for name, pairs, each in own]
        header = ["", "tasks", "baseline", "system", "difference (95% interval)", "p, Holm", ""]
        blocks += [
            Text(),
            Text(key, "strong"),
            Table(header, rows),
            *table_notes({name: each for name, _, each in own}),
        ]
    ways = " or ".join(dict.fromkeys(_PAIRED_BY[each["pairing"]["by"]] for each in comparisons))
    blocks += [
        Text(),
        Text(f"Paired by {ways}."),
        *(block for each in comparisons for block in _left_out(each)),
        *_holm(tests),
    ]
    return [*blocks, Text("--systems A,B compares two in full, or sets another baseline.", "quiet")]


def _shown(metrics: Record, everything: bool) -> Record:
    return {
        key: each
        for key, each in metrics.items()
        if everything
        or (each["main"] and not (each["same_as"] and key in ("pass_rate", "pass^1")))
        or (each["outcome"] != "not settled" and not each["same_as"])
    }


def deciding(metrics: Record) -> list[str]:
    """The main ones first."""
    keys = [key for key, each in metrics.items() if each["decides"] and not each["same_as"]]
    return sorted(keys, key=lambda key: not metrics[key]["main"])


def _findings(metrics: Record) -> list[str]:
    groups = {
        word: [
            f"{key} by {change(metrics[key])}" for key in deciding(metrics) if metrics[key]["outcome"] == word
        ]
        for word in ("worse", "better", "higher", "lower")
    }
    found = [f"{word.capitalize()} on {some(own, _MOST_NAMED)}." for word, own in groups.items() if own]
    moved = (metrics[key] for key in deciding(metrics) if metrics[key]["outcome"] in ("higher", "lower"))
    if name := next((each["rubric"] for each in moved if each["unit"] == "score" and each["rubric"]), None):
        flags = f"--lower-is-better {shlex.quote(name)} or --higher-is-better {shlex.quote(name)}"
        found.append(f"Nothing says which way is better: add {flags}.")
    return found


def _doubts(metrics: Record) -> list[str]:
    """The first reason is enough, as the metrics that rest on one judge repeat it."""
    doubts = {key: each["doubt"] for key, each in metrics.items() if "doubt" in each}
    named = some(list(doubts), _MOST_NAMED)
    return [f"The judge doesn't decide {named}, since {next(iter(doubts.values()))}."] if doubts else []


def _decision(metrics: Record) -> list[Block]:
    if findings := _findings(metrics):
        return list(map(Text, findings))
    if lead := next((key for key in deciding(metrics) if metrics[key]["p"] is not None), None):
        figure = f"{lead} differs by {change(metrics[lead])}"
        return [
            Text(f"No difference is shown, which doesn't make them equal: {figure}.{_why(metrics[lead])}")
        ]
    return [] if _doubts(metrics) else [Text("No metric could be tested: the reasons are below.")]


def _why(open_metric: Record) -> str:
    low, high = (open_metric["difference"].get(end) for end in ("low", "high"))
    if low is None or high is None or low <= 0 <= high:
        return ""
    return " Its interval excludes 0, but doesn't allow for the other tests or the unscored runs."


def _pairing(found: Record) -> list[Block]:
    pairs = found["pairing"]
    shared, runs = counted(pairs["shared"], "shared task"), "{:,} and {:,} runs".format(*pairs["runs"])
    return [Text(f"Paired by {_PAIRED_BY[pairs['by']]}: {shared}, with {runs}."), *_left_out(found)]


def _left_out(found: Record) -> list[Block]:
    pairs, lines = found["pairing"], []
    for (side, other), lost in zip(permutations(("first", "second")), pairs["runs_left_out"], strict=True):
        name, systems = found[side]["name"], found[side]["systems"]
        if lost:
            what = f"{counted(pairs[f'only_{side}'], 'task')} ({counted(lost, 'run')})"
            lines.append(f"Left out: {what} that {name} has and {found[other]['name']} lacks.")
        if systems > 1:
            lines.append(f"{name} pools {systems:,} systems: --systems chooses one of each side.")
    return [Text(line, "warning") for line in lines]


def _holm(tests: int) -> list[Block]:
    return [Text(f"Each interval stands alone; p and the outcome allow for {tests:,} tests.", "quiet")] * (
        tests > 1
    )
