"""The page of a comparison."""

from judge_workbench.errors import counted, some
from judge_workbench.report.blocks import Block, Table, Text, rate
from judge_workbench.report.common import about_the_data
from judge_workbench.report.comparison import (
    as_listed,
    basis_notes,
    change,
    comparison_blocks,
    deciding,
    judge_notes,
    tournament_blocks,
)
from judge_workbench.report.page.credits import credit, left_out, not_people, stopped
from judge_workbench.report.page.parts import (
    Card,
    Drawing,
    Fold,
    Heading,
    Page,
    Part,
    Record,
    Section,
    Tile,
    toned,
    with_headings,
    without,
)

_MOST_TILES = 4
_OTHER_TASKS = Text("How they compare on tasks of another kind.")


def comparison_page(result: Record) -> Page:
    sides = [each[side] for each in result["comparisons"] for side in ("first", "second")]
    sides = list(
        {each["name"]: each for each in [*sides, *(each["of"] for each in result["pairs"])]}.values()
    )
    found = [_differences(result, sides)] if result["comparisons"] else []
    found += [_tournament(each, result) for each in result["pairs"]]
    data = list(dict.fromkeys(each["data"]["name"] for each in sides))
    return Page(
        "comparison",
        "Comparison report",
        some([each["name"] for each in sides], 4),
        f"{counted(sum(each['runs'] for each in sides), 'run')} from {some(data, 4)}",
        [stopped(f"The run of {each['name']}") for each in sides if each["stopped"]],
        [card for card, _ in found],
        [*(section for _, section in found), Section("Provenance", [_origins(sides)])],
    )


def _split(blocks: list[Block]) -> tuple[Text, list[Block], list[Block]]:
    """The headline, the rest of the first paragraph, and all that follows."""
    end = blocks.index(Text()) if Text() in blocks else len(blocks)
    assert isinstance(blocks[0], Text)
    return blocks[0], blocks[1:end], blocks[end:]


def _differences(result: Record, sides: list[Record]) -> tuple[Card, Section]:
    alone: Record = result | {"pairs": []}
    comparisons = result["comparisons"]
    headline, lines, rest = _split(comparison_blocks(alone))
    notes = [each for each in judge_notes(comparisons) if each != Text()]
    said = [*notes, *(block for side in sides for block in about_the_data(side))]
    card = Card(
        headline,
        _tiles(comparisons[0]["metrics"]) if len(comparisons) == 1 else [],
        without(lines, toned(lines, "warning")),
        estimates=[Text("How much a system differs from the first, on tasks like those that they share.")],
        labelled=_who_labelled(sides),
        unknown=[*_unsettled(comparisons), *toned(lines, "warning"), *notes, *_left_out(sides), _OTHER_TASKS],
    )
    parts: list[Part] = [Drawing("differences", result), *with_headings(without(rest, said))]
    if (every := _split(comparison_blocks(alone, everything=True))[2]) != rest:
        parts.append(Fold(Text("Every metric"), with_headings(without(every, said))))
    return card, Section("The differences", parts)


def _unsettled(comparisons: list[Record]) -> list[Block]:
    metrics = [(key, each["metrics"][key]) for each in comparisons for key in deciding(each["metrics"])]
    keys = dict.fromkeys(key for key, each in metrics if each["main"] and each["outcome"] == "not settled")
    return [Text(f"Not settled either way: {some(list(keys), 4)}.")] if keys else []


def _tiles(metrics: Record) -> list[Tile]:
    """Those that are settled come first, and the worse before the better."""
    keys = [key for key in deciding(metrics) if metrics[key]["p"] is not None]
    keys.sort(key=lambda key: {"worse": 0, "not settled": 2}.get(metrics[key]["outcome"], 1))
    return [Tile(key, change(metrics[key]), metrics[key]["outcome"]) for key in keys[:_MOST_TILES]]


def _tournament(found: Record, result: Record) -> tuple[Card, Section]:
    headline, lines, rest = _split(tournament_blocks(found, everything=True))
    side, options = found["of"], {"rubric": found["rubric"]}
    notes, matches = basis_notes(found), as_listed(found["matches"])
    card = Card(
        headline,
        list(map(_match_tile, matches[:_MOST_TILES])) if len(matches) > 1 else [],
        lines,
        estimates=[Text("How often one system's output is preferred to another's, on tasks like these.")],
        labelled=_who_labelled([side]),
        unknown=[*notes, *_left_out([side]), _OTHER_TASKS],
    )
    own = result | {"pairs": [found | {"matches": matches}]}
    parts: list[Part] = [Drawing("win_rates", own, options)]
    for part in with_headings(without(rest, notes)):
        if isinstance(part, Table) and isinstance(parts[-1], Heading):
            part = Drawing("ranking", own, options, [part])
        parts.append(part)
    return card, Section(f"The match-ups in {side['name']}: {found['rubric']}", parts)


def _match_tile(match: Record) -> Tile:
    by = "labels" if match["decided_by"] == "corrected" else "the judge"
    note = f"{counted(match['pairs'], 'pair')}, by {by}; {'settled' if match['winner'] else 'not settled'}"
    return Tile(f"{match['system']} over {match['against']}", rate(match[match["decided_by"]], 0), note)


def _who_labelled(sides: list[Record]) -> list[Block]:
    corrected = [each["corrected"] or {} for side in sides for each in side["rubrics"].values()]
    sources = dict.fromkeys(source for each in corrected for source in each.get("sources", ()))
    line = (
        "Labels correct the judge's figures where a row says so."
        if sources
        else "No label corrects these figures."
    )
    if not any(each["judge"] for side in sides for each in side["rubrics"].values()) and sources:
        line = "No judge has scored these runs: the labels give the figures."
    credits = dict.fromkeys(block for side in sides for block in credit(side["data"]))
    return [*not_people(sources), Text(line), *credits]


def _left_out(sides: list[Record]) -> list[Block]:
    return list(dict.fromkeys(block for side in sides for block in left_out(side["data"])))


def _origins(sides: list[Record]) -> Table:
    rows = [
        [
            side["name"],
            side["data"]["name"],
            f"{side['runs']:,}",
            "; ".join(
                f"{name}: {each['judge']} {each['fingerprint']}"
                for name, each in side["rubrics"].items()
                if each["judge"]
            )
            or "none",
        ]
        for side in sides
    ]
    return Table(["side", "data", "runs", "judges and their fingerprints"], rows, prose=True)
