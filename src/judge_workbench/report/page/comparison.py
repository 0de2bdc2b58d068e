"""The page of a comparison."""

from judge_workbench.analysis import plots
from judge_workbench.errors import counted, some
from judge_workbench.report.blocks import Block, Cell, Table, Text, rate
from judge_workbench.report.comparison import (
    as_listed,
    basis_notes,
    change,
    difference_blocks,
    judge_notes,
    tournament_blocks,
)
from judge_workbench.report.page.parts import (
    Card,
    Drawing,
    Fold,
    Heading,
    Page,
    Part,
    Section,
    Tile,
    credit,
    left_out,
    not_people,
    stopped,
    toned,
    with_headings,
    without,
)
from judge_workbench.scoring.comparison.record import (
    ComparisonRecord,
    Match,
    PairedComparison,
    SideSummary,
    Tournament,
)

_MOST_TILES = 4
_OTHER_TASKS = Text("How they compare on tasks of another kind.")


def comparison_page(result: ComparisonRecord) -> Page:
    sides = list({each.name: each for each in result.sides()}.values())
    found = [_differences(result, sides)] if result.comparisons else []
    found += [_tournament(each, result) for each in result.pairs]
    data = list(dict.fromkeys(each.data.name for each in sides))
    return Page(
        "comparison",
        "Comparison report",
        some([each.name for each in sides], 4),
        f"{counted(sum(each.runs for each in sides), 'run')} from {some(data, 4)}",
        [stopped(f"The run of {each.name}") for each in sides if each.stopped],
        [card for card, _ in found],
        [*(section for _, section in found), Section("Provenance", [_origins(sides)])],
    )


def _split(blocks: list[Block]) -> tuple[Text, list[Block], list[Block]]:
    """The headline, the rest of the first paragraph, and all that follows."""
    end = blocks.index(Text()) if Text() in blocks else len(blocks)
    assert isinstance(blocks[0], Text)
    return blocks[0], blocks[1:end], blocks[end:]


def _differences(result: ComparisonRecord, sides: list[SideSummary]) -> tuple[Card, Section]:
    comparisons = result.comparisons
    headline, lines, rest = _split(difference_blocks(result, everything=False))
    notes = [each for each in judge_notes(comparisons) if each != Text()]
    card = Card(
        headline,
        _tiles(comparisons[0]) if len(comparisons) == 1 else [],
        without(lines, toned(lines, "warning")),
        estimates=[Text("How much a system differs from the first, on tasks like those that they share.")],
        labelled=_who_labelled(sides),
        unknown=[*_unsettled(comparisons), *toned(lines, "warning"), *notes, *_left_out(sides), _OTHER_TASKS],
    )
    parts: list[Part] = [Drawing(plots.differences.of(result)), *with_headings(rest)]
    if (every := _split(difference_blocks(result, everything=True))[2]) != rest:
        parts.append(Fold(Text("Every metric"), with_headings(every)))
    return card, Section("The differences", parts)


def _unsettled(comparisons: list[PairedComparison]) -> list[Block]:
    metrics = [item for each in comparisons for item in each.deciding.items()]
    keys = dict.fromkeys(key for key, each in metrics if each.main and not each.is_settled)
    return [Text(f"Not settled either way: {some(list(keys), 4)}.")] if keys else []


def _tiles(found: PairedComparison) -> list[Tile]:
    """Those that are settled come first, and the worse before the better."""
    tested = [(key, each) for key, each in found.deciding.items() if each.p is not None]
    tested.sort(key=lambda item: {"worse": 0, "not settled": 2}.get(item[1].outcome, 1))
    return [Tile(key, change(each), Cell(status=each.outcome)) for key, each in tested[:_MOST_TILES]]


def _tournament(found: Tournament, result: ComparisonRecord) -> tuple[Card, Section]:
    headline, lines, rest = _split(tournament_blocks(found, everything=True))
    side = found.of
    notes, matches = basis_notes(found), as_listed(found.matches)
    card = Card(
        headline,
        list(map(_match_tile, matches[:_MOST_TILES])) if len(matches) > 1 else [],
        lines,
        estimates=[Text("How often one system's output is preferred to another's, on tasks like these.")],
        labelled=_who_labelled([side]),
        unknown=[*notes, *_left_out([side]), _OTHER_TASKS],
    )
    own = result.model_copy(update={"pairs": [found.model_copy(update={"matches": matches})]})
    parts: list[Part] = [Drawing(plots.win_rates.of(own))]
    for part in with_headings(without(rest, notes)):
        if isinstance(part, Table) and isinstance(parts[-1], Heading):
            part = Drawing(plots.ranking.of(own), [part])
        parts.append(part)
    return card, Section(f"The match-ups in {side.name}: {found.rubric}", parts)


def _match_tile(match: Match) -> Tile:
    by = "labels" if match.decided_by == "corrected" else "the judge"
    note = f"{counted(match.pairs, 'pair')}, by {by}; {'settled' if match.winner else 'not settled'}"
    return Tile(f"{match.system} over {match.against}", rate(match.deciding_rate, 0), note)


def _who_labelled(sides: list[SideSummary]) -> list[Block]:
    rubrics = [each for side in sides for each in side.rubrics.values()]
    sources = dict.fromkeys(source for each in rubrics for source in each.sources)
    line = (
        "Labels correct the judge's figures where a row says so."
        if sources
        else "No label corrects these figures."
    )
    if not any(each.judge for each in rubrics) and sources:
        line = "No judge has scored these runs: the labels give the figures."
    credits = dict.fromkeys(block for side in sides for block in credit(side.data))
    return [*not_people(sources), Text(line), *credits]


def _left_out(sides: list[SideSummary]) -> list[Block]:
    return list(dict.fromkeys(block for side in sides for block in left_out(side.data)))


def _origins(sides: list[SideSummary]) -> Table:
    rows = [
        [
            side.name,
            side.data.name,
            f"{side.runs:,}",
            "; ".join(
                f"{name}: {each.judge} {each.fingerprint}"
                for name, each in side.rubrics.items()
                if each.judge
            )
            or "none",
        ]
        for side in sides
    ]
    return Table(["side", "data", "runs", "judges and their fingerprints"], rows, prose=True)
