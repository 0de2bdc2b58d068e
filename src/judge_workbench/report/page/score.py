"""The page of a score summary: a card for each number on top, and the evidence below."""

from judge_workbench.errors import capitalised, counted
from judge_workbench.records.verdict import UNNAMED
from judge_workbench.report.blocks import Block, Table, Text, Tone, caveats
from judge_workbench.report.checks import Line, family_blocks, title_of, together_blocks
from judge_workbench.report.common import VERDICT_TONES, named_raters
from judge_workbench.report.page.credits import credit, left_out, not_people
from judge_workbench.report.page.parts import (
    Card,
    Drawing,
    Fold,
    Heading,
    Part,
    Record,
    Section,
    Tile,
    toned,
    with_headings,
    without,
)
from judge_workbench.report.page.plot_tables import corrected_table
from judge_workbench.report.rubric_scores import (
    figure_of,
    leads,
    main_metric,
    people_blocks,
    rubric_blocks,
    standing_blocks,
    whose,
)
from judge_workbench.report.score import Failures, check_lines, example_blocks, rating_blocks, slice_blocks

_MOST_TILES = 4
_OTHER_TASKS = Text("What happens on tasks of another kind.")
_THE_JUDGE_ALONE = "The judge's own errors, which the interval leaves out."
_ONE_RATER = "Whether a second rater would label alike: the interval takes the labels to be right."


def score_cards(summary: Record) -> list[Card]:
    if people := summary.get("people"):
        checks = [_checks_card(summary)] if check_lines(summary)[0] else []
        return [*(_people_card(name, summary) for name in people), *checks]
    return [_rubric_card(name, summary) for name in summary["rubrics"]] or [_checks_card(summary)]


def _people_card(name: str, summary: Record) -> Card:
    about, labels = summary["people"][name], summary["provenance"]["labels"][name]
    headline, *rest = people_blocks(name, about, summary["metrics"])
    assert isinstance(headline, Text)
    subject = _subject(summary, about["scale"]["kind"])
    return Card(
        Text(capitalised(headline.text[len(name) + 2 :]), "strong") if name == UNNAMED else headline,
        lines=without(rest, toned(rest, "quiet")),
        estimates=[Text(f"{subject} on runs like these, as the labels judge it."), *toned(rest, "quiet")],
        labelled=[*_labels_given(labels, summary.get("raters", {}).get(name)), *credit(summary["data"])],
        unknown=[*left_out(summary["data"]), *[Text(_ONE_RATER)] * (labels.get("raters") == 1), _OTHER_TASKS],
    )


def _rubric_card(name: str, summary: Record) -> Card:
    rubric, metrics = summary["rubrics"][name], summary["metrics"]
    is_corrected, counts = leads(rubric, metrics), rubric["counts"]
    headline, *rest = rubric_blocks(name, rubric, metrics)
    assert isinstance(headline, Text)
    standing = standing_blocks(rubric, is_corrected)
    scored = f"{counts['scored']:,} of {counted(counts['items'], 'run')} scored"
    tiles = [Tile("By the judge alone", main_metric(name, metrics), scored)]
    if rubric["scale"]["kind"] == "nominal":
        shares = [key for key in metrics if key.startswith(f"{name}=")][:_MOST_TILES]
        tiles = [Tile(key.removeprefix(f"{name}="), figure_of(key, metrics), scored) for key in shares]
    if is_corrected:
        about = rubric["corrected"]
        basis = counted(about["labelled"], "labelled run") if "labelled" in about else "from its error rates"
        tiles.insert(0, Tile(f"Corrected, {whose(about)}", figure_of(about["metric"], metrics), basis))
    # A corrected figure holds whatever the verdict on the judge, so only a raw one takes its colour.
    tone: Tone = "strong" if is_corrected else VERDICT_TONES.get(rubric["calibration"], "warning")
    assumed = [
        each for each in toned(rest, "quiet") if isinstance(each, Text) and each.text.startswith("It assumes")
    ]
    labels = summary["provenance"]["labels"].get(name, {})
    viewpoint = "as the labels would judge it" if is_corrected else "as the judge sees it"
    return Card(
        Text(capitalised(headline.text[len(name) + 2 :]) if name == UNNAMED else headline.text, tone),
        tiles if len(tiles) > 1 else [],
        [Text(f"Judged by {rubric['judge']}:", "quiet") if is_corrected else rest[0], *standing],
        estimates=[
            Text(f"{_subject(summary, rubric['scale']['kind'])} on runs like these, {viewpoint}."),
            *assumed,
        ],
        labelled=[*_who_labelled(name, summary), *credit(summary["data"])],
        unknown=[
            *without(toned(rest, "warning"), standing),
            *left_out(summary["data"]),
            *[Text(_THE_JUDGE_ALONE)] * (not is_corrected),
            *[Text(_ONE_RATER)] * (is_corrected and labels.get("raters") == 1),
            _OTHER_TASKS,
        ],
    )


def _subject(summary: Record, kind: str = "") -> str:
    if kind == "pairwise":
        return "How often output a beats output b"
    pooled = len(summary["provenance"]["system"].get("model", ())) > 1
    return "How several systems, pooled, do" if pooled else "How the system does"


def _who_labelled(name: str, summary: Record) -> list[Block]:
    labels, rubric = summary["provenance"]["labels"].get(name), summary["rubrics"][name]
    if labels is None:
        borrowed = " Its calibration has labels of other runs." * ("calibrated" in rubric)
        sources = rubric.get("corrected", {}).get("sources", ())
        return [*not_people(sources), Text(f"Nobody has labelled these runs.{borrowed}")]
    return _labels_given(labels, summary.get("raters", {}).get(name))


def _labels_given(labels: Record, names: list[str] | None) -> list[Block]:
    raters = f" from {named_raters(names or [], labels['raters'])}" if "raters" in labels else ""
    return [
        *not_people(labels["sources"]),
        Text(f"{counted(sum(labels['sources'].values()), 'label')}{raters}."),
    ]


def _checks_card(summary: Record) -> Card:
    metrics, shown = summary["metrics"], check_lines(summary)[0]
    known = [line for line in shown if metrics[line.key]["value"] is not None] or shown
    # The first of each family, before the second of any.
    first = list({line.family: line for line in reversed(known)}.values())[::-1]
    chosen = [*first, *(line for line in known if line not in first)][:_MOST_TILES]
    tiles = [
        Tile(
            capitalised(title_of(line)),
            line.figure(metrics),
            f"`{line.key}`, n = {metrics[line.key].get('n', 0):,}",
        )
        for line in sorted(chosen, key=known.index)
    ]
    unscored = {line.key: summary["coverage"].get(line.key, {}).get("unscored") for line in chosen}
    lead = f"{title_of(known[0])}: {known[0].figure(metrics)}" if known else "The checks"
    return Card(
        Text(capitalised(lead), "strong"),
        tiles,
        estimates=[Text(f"{_subject(summary)} on runs like these, by checks that need no judge.")],
        labelled=[
            Text("No label or judge is used: each figure comes from the runs' own fields."),
            *credit(summary["data"]),
        ],
        unknown=[
            *(
                Text(f"{key}: {counted(count, 'run')} unscored.", "warning")
                for key, count in unscored.items()
                if count
            ),
            *caveats((line.key, metrics[line.key]) for line in chosen),
            *left_out(summary["data"]),
            Text("Whatever these checks don't look at."),
            _OTHER_TASKS,
        ],
    )


def score_sections(summary: Record, cards: list[Card], failures: Failures) -> list[Section]:
    shown, every = check_lines(summary)
    slices: list[Part] = []
    for column in summary["slices"]:
        drawing = Drawing("score_slices", summary, {"column": column})
        slices += [Heading(f"By {column}"), drawing, *slice_blocks(summary, column, shown)]
    sections = [
        Section("What the judge found", _judged(summary, cards)),
        Section("The systems' ratings, by the labels", _rated_by_labels(summary)),
        Section("Checks", _checks(summary, shown, every, failures)),
        Section("Slices", slices),
    ]
    return [each for each in sections if each.parts]


def _judged(summary: Record, cards: list[Card]) -> list[Part]:
    """What the cards haven't said."""
    parts: list[Part] = []
    metrics, rubrics = summary["metrics"], summary["rubrics"]
    for (name, rubric), card in zip(rubrics.items(), cards, strict=False):
        said = [*card.lines, *card.estimates, *card.unknown]
        parts += [Heading(name)] * (len(rubrics) > 1)
        parts += without(rubric_blocks(name, rubric, metrics)[1:], said)
        if ratings := rating_blocks(name, metrics):
            parts += [
                Heading("The systems' ratings"),
                Drawing("ranking", summary, {"rubric": name}, ratings),
            ]
    if rubrics:
        parts += [
            Heading("The judge alone, and corrected by labels"),
            Drawing("corrected", summary, figures=corrected_table(summary)),
        ]
    return parts


def _rated_by_labels(summary: Record) -> list[Part]:
    return [part for name in summary.get("people", ()) for part in rating_blocks(name, summary["metrics"])]


def _checks(summary: Record, shown: list[Line], every: list[Line], failures: Failures) -> list[Part]:
    parts: list[Part] = []
    for part in with_headings([*family_blocks(summary, shown, every), *together_blocks(summary)]):
        if isinstance(part, Table) and part.header[0] == "k":
            parts += [Heading("pass@k and pass^k"), Drawing("pass_k", summary)]
        parts.append(part)
    if "success" in summary["metrics"] and Heading("pass@k and pass^k") not in parts:
        parts += [Heading("pass@k and pass^k"), Drawing("pass_k", summary)]
    parts += with_headings(example_blocks(shown, failures))
    if len(shown) < len(every):
        parts.append(
            Fold(Text(f"All {len(every):,} figures"), with_headings(family_blocks(summary, every, every)))
        )
    return parts
