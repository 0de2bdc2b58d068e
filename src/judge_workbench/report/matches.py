"""The match-ups and the ranking in a set of pairs."""

from typing import Any

from judge_workbench.errors import counted, some
from judge_workbench.report.blocks import Block, Table, Text, caveats, number, percent, rate
from judge_workbench.report.comparison_notes import labels_note, standing_note
from judge_workbench.report.rubric_scores import whose

Record = dict[str, Any]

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
