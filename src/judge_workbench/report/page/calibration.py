"""A calibration's evidence, for the engineer."""

from dataclasses import dataclass

from judge_workbench.analysis import plots
from judge_workbench.analysis.cases import Cases
from judge_workbench.calls.costs import dollars
from judge_workbench.errors import counted, cut, some
from judge_workbench.records import Scale
from judge_workbench.records.bias import bias_title
from judge_workbench.records.calibration import Calibration
from judge_workbench.records.dataset import DataDescription
from judge_workbench.records.verdict import UNNAMED
from judge_workbench.report.blocks import Block, Table, Text, number
from judge_workbench.report.calibration import (
    best_first,
    decision_blocks,
    evidence_by_topic,
    heading,
    not_testable,
    origin_blocks,
    ranking_blocks,
    rater_blocks,
    side_by_side,
    still_useful,
)
from judge_workbench.report.common import VERDICT_TONES, changed_requirements
from judge_workbench.report.page.parts import (
    Card,
    Drawing,
    Fold,
    Heading,
    Part,
    Record,
    Section,
    Tile,
    credit,
    left_out,
    not_people,
    toned,
    without,
)
from judge_workbench.report.page.plot_tables import (
    bias_table,
    binned_table,
    ceiling_table,
    probability_figures,
    reliability_table,
)
from judge_workbench.report.steps import level_blocks
from judge_workbench.report.tuning import tuned_on_blocks


@dataclass(frozen=True)
class Standing:
    record: Record
    changed: dict[str, list[str]]
    """For each of its judges that the folder has, what has changed since: nothing, if it is current."""
    lead: str | None
    """The judge that makes the folder's number, where it has one."""
    on_these_labels: bool
    cases: Cases | None
    """The labelled items, if they are the ones that it was made on."""

    @property
    def stale(self) -> dict[str, list[str]]:
        return {name: changes for name, changes in self.changed.items() if changes}

    def current(self) -> Record | None:
        """The record without the judges that it no longer speaks for, so that no verdict of theirs shows."""
        names = self.changed.keys() - self.stale.keys()
        record, ranking = self.record, self.record["ranking"]
        judges = [each for each in record["judges"] if each["name"] in names]
        ranked = [each for each in ranking["judges"] if each["name"] in names]
        return record | {"judges": judges, "ranking": ranking | {"judges": ranked}} if judges else None


_FEWEST_TILES = 3
_MOST_NAMED = 2
_MOST_REASONS = 3
_MOST_RATERS = 4
_LONGEST_RATER = 30


def featured(record: Record, lead: str | None) -> Record:
    """The judge that makes the folder's number; or else the best trusted one; or else the best."""
    return min(best_first(record), key=lambda judge: (judge["name"] != lead, judge["verdict"] != "trusted"))


def on_rubric(record: Record) -> str:
    return "" if record["rubric"] == UNNAMED else f" on {record['rubric']}"


def calibration_card(record: Record, standing: Standing) -> Card:
    judge = featured(record, standing.lead)
    decision, *reasons = decision_blocks(
        judge | {"untested": [], "suspected": []}, record["rubric"], record["level"]
    )
    assert isinstance(decision, Text)
    agreement = evidence_by_topic(judge, record, brief=True)["agreement"]
    origin, raters = origin_blocks(record), rater_blocks(record["humans"])
    doubts = origin if record.get("sampling", {}).get("kind") == "unknown" else toned(origin, "warning")
    elsewhere = f"It was made on {record['date']}, on other labels than this folder's."
    if reasons_in_full(judge, record):
        more = counted(len(judge["reasons"]) - _MOST_REASONS, "more reason")
        reasons = [*reasons[:_MOST_REASONS], Text(f"The evidence below has {more}, and what to do next.")]
    several = len(record["judges"]) > 1
    return Card(
        _choice(record) if several else decision,
        _tiles(agreement),
        [
            *[Text(f"{_why(judge, standing)}:", "quiet"), decision] * several,
            *reasons,
            *changed_requirements(record["trust"]["overrides"]),
        ],
        estimates=[
            Text("How well a judge agrees with the labels, on runs like these."),
            Text(f"{heading(record).text}."),
            *without(origin, doubts),
        ],
        labelled=[
            *_who_labelled(record["humans"]),
            raters[0],
            *credit(DataDescription.model_validate(record["data"], extra="ignore")),
        ],
        unknown=[
            *[Text(elsewhere, "warning")] * (not standing.on_these_labels),
            *_open_biases(judge),
            *doubts,
            *toned(agreement, "warning"),
            *toned(raters, "warning"),
            *tuned_on_blocks(record),
            *left_out(DataDescription.model_validate(record["data"], extra="ignore")),
            Text("How it does on runs of another kind."),
        ],
    )


def stale_card(standing: Standing) -> Card:
    record, names = standing.record, list(standing.stale)
    changed = "; ".join(dict.fromkeys(each for changes in standing.stale.values() for each in changes))
    origin = f"the calibration of {record['date']} on {record['data']['name']}"
    line = f"Since {origin}, this has changed: {changed}. Its verdict no longer holds, and isn't shown."
    headline = Text(f"STALE  The calibration of {some(names, 3)}{on_rubric(record)}", "warning")
    return Card(headline, lines=[Text(line), Text("Next: `judge calibrate` on this folder.")])


def _why(judge: Record, standing: Standing) -> str:
    if judge["name"] == standing.lead:
        return "The judge behind the score"
    return "The best that is trusted" if judge["verdict"] == "trusted" else "The best of them"


def reasons_in_full(judge: Record, record: Record) -> list[Block]:
    """Those that the card has no room for, with the rest."""
    lines = decision_blocks(judge, record["rubric"], record["level"])[1:]
    return lines if len(judge["reasons"]) > _MOST_REASONS else []


def _choice(record: Record) -> Text:
    verdicts = [judge["verdict"] for judge in record["judges"]]
    best = next(each for each in ("trusted", "inconclusive", "untrusted") if each in verdicts)
    trusted = [judge for judge in record["judges"] if judge["verdict"] == "trusted"]
    count = f"{len(trusted):,}" if trusted else "None"
    line = f"{count} of the {len(verdicts):,} judges {'are' if len(trusted) > 1 else 'is'} trusted"
    line += on_rubric(record)
    if not trusted and (undecided := verdicts.count("inconclusive")):
        line += f"; {undecided:,} {'are' if undecided > 1 else 'is'} inconclusive"
    if 0 < len(trusted) <= _MOST_NAMED:
        line += f": {' and '.join(judge['name'] for judge in trusted)}"
    if len(trusted) > 1 and all(judge["cost_per_1000"] is not None for judge in trusted):
        line += f". The cheapest of these is {min(trusted, key=lambda judge: judge['cost_per_1000'])['name']}"
    return Text(f"{line}.", VERDICT_TONES[best])


def _who_labelled(humans: Record) -> list[Block]:
    """One name may stand for a whole team."""
    names = [cut(each["name"], _LONGEST_RATER) for each in humans["by_rater"][:_MOST_RATERS]]
    others = " and others" * (humans["raters"] > len(names))
    return not_people(humans["sources"]) or [Text(f"People, recorded as {', '.join(names)}{others}.")]


def _tiles(agreement: list[Block]) -> list[Tile]:
    """The figures that the verdict rests on, and then the most telling of the rest."""
    rows = next(each for each in agreement if isinstance(each, Table)).rows
    rows = sorted(rows, key=lambda row: not row[3])[: max(_FEWEST_TILES, sum(bool(row[3]) for row in rows))]
    return [
        Tile(name, figure, "; ".join([f"n = {n}"] * bool(n) + [f"needs {needs}"] * bool(needs)))
        for name, figure, n, needs in rows
    ]


def _open_biases(judge: Record) -> list[Block]:
    untested = [name for name in judge["untested"] if name not in judge["suspected"]]
    groups = {"Bias is suspected, and not proven": judge["suspected"], "Bias is not ruled out": untested}
    return [
        Text(f"{words}: {', '.join(map(bias_title, names))}.") for words, names in groups.items() if names
    ]


_MOST_PICTURED = 6
_REASONS_IN_SIGHT = 2


def calibration_sections(record: Record, standing: Standing) -> list[Section]:
    judges, first = best_first(record), featured(record, standing.lead)
    on = on_rubric(record) + ", for steps" * (record["level"] == "step")
    levels = level_blocks(record, judges)
    # With a lead, the page has the corrected figure already.
    advice = [] if standing.lead else still_useful(record)
    labels: list[Part] = [*advice, *rater_blocks(record["humans"])[1:]]
    ending: list[Part] = [Heading("More on the labels"), *labels] if labels else []
    reasons = reasons_in_full(first, record)
    if len(judges) == 1:
        return [
            Section(
                f"Evidence on {first['name']}{on}",
                [*reasons, *levels, *_alone(first, record, standing), *ending],
            )
        ]
    others = [judge for judge in judges if judge is not first]
    folds: list[Part] = [
        _fold(judge, record, standing, pictured=at < _MOST_PICTURED - 1) for at, judge in enumerate(others)
    ]
    if len(others) >= _MOST_PICTURED:
        folds.append(Text(f"The first {_MOST_PICTURED - 1} have plots; `jw.analyse` draws any.", "quiet"))
    own = [*reasons, *_brief(first, record, standing, pictured=True), *ending]
    return [
        Section(f"The judges side by side{on}", [*levels, *_overview(record, judges, standing)]),
        Section(f"Evidence on {first['name']}{on}", own),
        Section(f"The other judges{on}", folds),
    ]


def _yardsticks(record: Record) -> Heading:
    ceiling = "the human ceiling" if set(record["humans"]["sources"]) == {"human"} else "another rater"
    return Heading(f"Against {ceiling} and the trivial judges")


def _overview(record: Record, judges: list[Record], standing: Standing) -> list[Part]:
    absent = len(standing.record["judges"]) - len(judges)
    note = f"The calibration compared {absent:,} more, now stale or not here. The best may be among those."
    return [
        _yardsticks(record),
        *ranking_blocks(record)[1:],
        *[Text(note, "quiet")] * bool(absent),
        Drawing(plots.ceiling.of(Calibration.from_dict(record)), figures=ceiling_table(judges)),
        Heading("Agreement with the labels"),
        Drawing(
            plots.recall.of(Calibration.from_dict(record)),
            figures=[side_by_side(judges, Scale.from_dict(record["scale"]))],
        ),
        Heading("Bias"),
        Drawing(plots.bias.of(Calibration.from_dict(record)), figures=bias_table(judges)),
        *not_testable(judges),
        Heading("Agreement against cost"),
        Drawing(plots.cost.of(Calibration.from_dict(record))),
    ]


def _alone(judge: Record, record: Record, standing: Standing) -> list[Part]:
    topics = evidence_by_topic(judge, record, brief=False)
    cost = judge["cost_per_1000"]
    return [
        Heading("Agreement with the labels"),
        *topics["agreement"],
        Heading("Where it differs from the labels"),
        _confusion(judge, record, standing, topics["confusion"]),
        _yardsticks(record),
        Drawing(
            plots.ceiling.of(Calibration.from_dict(record)),
            figures=[*ranking_blocks(record)[1:], *ceiling_table([judge])],
        ),
        *topics["yardsticks"],
        Heading("Bias"),
        Drawing(
            plots.bias.of(Calibration.from_dict(record), judge=judge["name"]),
            [each for each in topics["bias"] if isinstance(each, Table)],
        ),
        *(each for each in topics["bias"] if isinstance(each, Text)),
        *not_testable([judge]),
        *_reliability(judge, record, standing),
        Heading("Agreement against cost"),
        Drawing(plots.cost.of(Calibration.from_dict(record))),
        *([] if cost is None else [Text(f"Judging 1,000 runs costs {dollars(cost)}.")]),
        *_slices(judge, record, topics, pictured=True),
    ]


def _fold(judge: Record, record: Record, standing: Standing, pictured: bool) -> Fold:
    decision, *reasons = decision_blocks(judge, record["rubric"], record["level"])
    assert isinstance(decision, Text)
    gist = judge["reasons"][:_REASONS_IN_SIGHT]
    return Fold(decision, [*reasons[len(gist) :], *_brief(judge, record, standing, pictured)], gist)


def _brief(judge: Record, record: Record, standing: Standing, pictured: bool) -> list[Part]:
    topics = evidence_by_topic(judge, record, brief=True)
    confusion = _confusion(judge, record, standing, topics["confusion"])
    return [
        *topics["agreement"],
        *topics["yardsticks"],
        Heading("Where it differs from the labels"),
        *([confusion] if pictured else confusion.figures),
        *[Heading("Bias")] * bool(topics["bias"]),
        *topics["bias"],
        *(_reliability(judge, record, standing) if pictured else []),
        *_slices(judge, record, topics, pictured),
    ]


def _confusion(judge: Record, record: Record, standing: Standing, printed: list[Block]) -> Drawing:
    matrix = judge["agreement"].get("confusion")
    is_whole = matrix and any(
        isinstance(each, Table) and len(each.rows) == len(matrix["levels"]) for each in printed
    )
    binned = [] if is_whole else binned_table(judge, record, standing.cases)
    return Drawing(
        plots.confusion.of(Calibration.from_dict(record), judge=judge["name"], cases=standing.cases),
        [*binned, *printed],
    )


def _reliability(judge: Record, record: Record, standing: Standing) -> list[Part]:
    titles = {"calibration_error": "calibration error", "brier": "Brier score", "auroc": "AUROC"}
    rows = [[titles[name], number(each)] for name, each in probability_figures(judge).items()]
    figures = [*reliability_table(judge["name"], standing.cases), *[Table(["", ""], rows)] * bool(rows)]
    return [
        Heading("Its probabilities"),
        Drawing(
            plots.reliability.of(Calibration.from_dict(record), judge=judge["name"], cases=standing.cases),
            figures,
        ),
    ]


def _slices(judge: Record, record: Record, topics: dict[str, list[Block]], pictured: bool) -> list[Part]:
    parts: list[Part] = []
    for column in judge["slices"]:
        drawing = Drawing(
            plots.agreement_slices.of(Calibration.from_dict(record), judge=judge["name"], column=column),
            topics[f"by {column}"],
        )
        parts += [Heading(f"By {column}"), *([drawing] if pictured else drawing.figures)]
    return parts
