"""The summary of a calibration: the decision first, and then the evidence."""

from typing import Any

from judge_workbench.calibration.requirements import requirement_title
from judge_workbench.calls.costs import dollars
from judge_workbench.errors import counted, some
from judge_workbench.records import Scale
from judge_workbench.records.bias import bias_title
from judge_workbench.records.verdict import UNNAMED
from judge_workbench.report.blocks import Block, Table, Text, caveats, number, percent, rate, sentence
from judge_workbench.report.common import (
    VERDICT_TONES,
    about_the_data,
    changed_requirements,
    loose_ends,
    named_raters,
    setup_warnings,
    why_unscored,
)
from judge_workbench.report.rubric_scores import direction_notes
from judge_workbench.report.steps import first_wrong_line, level_blocks, shortened_runs
from judge_workbench.report.tuning import tuned_on_blocks

_CHOSEN = {
    "census": "Every run has a label.",
    "random": "You state that the labelled runs are a random sample; the figures assume so.",
    "by-label": (
        "You state that the runs were chosen by their labels, and not by the judge. Recall holds for all "
        "the runs; most other figures depend on the mix that was chosen."
    ),
    "unknown": (
        "Nothing says how the labelled runs were chosen, so the figures assume at random. State it with "
        "--sampling, or draw them with `judge label`."
    ),
}


def origin_blocks(record: dict[str, Any]) -> list[Block]:
    blocks = _sampling_blocks(record)
    if count := record.get("not_applicable"):
        runs = counted(count, "labelled run")
        blocks.append(Text(f"Left out: {runs} that the judge's check doesn't apply to.", "warning"))
    return blocks


def _sampling_blocks(record: dict[str, Any]) -> list[Block]:
    sampling = record.get("sampling")
    if sampling is None:
        return []
    if sampling.get("missing_draws"):
        return [
            Text("The labels are from a draw that isn't here, so no figure is weighted by it.", "warning")
        ]
    if sampling["kind"] != "drawn":
        return [Text(_CHOSEN[sampling["kind"]], "quiet")]
    runs = counted(record["population"]["runs"], "run")
    how = "are weighted to stand" if sampling["weighted"] else "stand, with equal weights,"
    blocks: list[Block] = [Text(f"The labels were drawn by a judge's scores, and {how} for all {runs}.")]
    if pooled := sampling.get("pooled"):
        blocks.append(Text(f"Among them: {counted(pooled, 'run')} of a random sample, as you state."))
    passed_over = sampling["passed_over"]
    left_out = {
        f"{counted(sampling['outside'], 'labelled run')} outside the draw": sampling["outside"],
        f"{counted(sampling['not_reached'], 'drawn run')} not reached yet": sampling["not_reached"],
        f"{counted(passed_over['runs'], 'run')} passed over (can't tell, or skipped), standing for "
        f"{percent(passed_over['share'])} of all": passed_over["runs"],
    }
    if named := [text for text, count in left_out.items() if count]:
        blocks.append(Text(f"Left out: {'; '.join(named)}.", "warning"))
    if (looks := sampling["looks"]) > 1:
        level = f"{100 * sampling['requirement_level']:.4g}%"
        samples = f"{looks} {'samples' if pooled else 'draws'}"
        blocks.append(
            Text(f"{samples} are {looks} looks at the judge, so requirements are decided at {level}.")
        )
    return blocks


def prevalence_note(record: dict[str, Any], names: list[str]) -> list[Block]:
    """`names` are the printed statistics."""
    if record.get("sampling", {}).get("kind") != "by-label":
        return []
    moving = [name for name in names if not name.startswith(("recall", "AUROC"))]
    return [Text(f"  {', '.join(moving)}: only for this mix of labels, and not for all the runs.", "warning")]


def still_useful(record: dict[str, Any]) -> list[Block]:
    """A corrected figure rests on the draw, and not on trust in the judge."""
    drawn = record.get("sampling", {}).get("kind") == "drawn" and record["level"] == "run"
    if not drawn or all(judge["verdict"] == "trusted" for judge in record["judges"]):
        return []
    line = (
        "Trusted or not, `judge score RESULTS` gives a corrected rate for these runs: it rests on the labels."
    )
    return [Text(), Text(line, "strong")]


_MOST_CLASSES_SHOWN = 11
_MET = {"pass": "met", "fail": "missed", "inconclusive": "undecided"}


def evidence(judge: dict[str, Any], record: dict[str, Any], *, brief: bool) -> list[Block]:
    """`brief` is for a judge among several, whose ranking is shown already."""
    return [block for blocks in evidence_by_topic(judge, record, brief=brief).values() for block in blocks]


def evidence_by_topic(
    judge: dict[str, Any], record: dict[str, Any], *, brief: bool
) -> dict[str, list[Block]]:
    scale, counts = Scale.from_dict(record["scale"]), judge["counts"]
    statistics = main_statistics(judge["agreement"], scale)
    blocks: list[Block] = [Text(), _agreement(statistics, judge["requirements"], scale)]
    blocks += [*caveats(statistics.items()), *prevalence_note(record, list(statistics))]
    if counts["unscored"]:
        share = f"{counts['unscored']:,} of {counted(counts['items'], 'item')}"
        blocks.append(Text(f"  Unscored: {share}; {why_unscored(judge)}.", "warning"))
    return {
        "agreement": [*blocks, *shortened_runs(judge), *setup_warnings(judge)],
        "confusion": _confusion(judge["agreement"], scale),
        "yardsticks": _yardsticks(judge, record, brief),
        **{f"by {name}": [Text(), _slices(name, groups, scale)] for name, groups in judge["slices"].items()},
        "bias": _bias(judge, brief),
    }


def main_statistics(agreement: dict[str, Any], scale: Scale) -> dict[str, dict[str, Any]]:
    """The figures worth printing on this scale, the most telling first."""
    sides, graded = agreement["pass_fail"], scale.graded
    found: dict[str, dict[str, Any]] = {}
    if scale.pass_at is not None:
        found |= {requirement_title(name): sides[name] for name in ("fail_recall", "pass_recall")}
        found |= {"pass/fail kappa": sides["kappa"]} if graded else {}
    found |= {"accuracy where a side won": agreement["accuracy_decided"]} if scale.kind == "pairwise" else {}
    order = ("alpha", "accuracy", "kappa") if graded else ("accuracy", "kappa", "alpha")
    found |= {name: agreement[name] for name in order if scale.kind != "interval" or name == "alpha"}
    optional = {
        "Spearman": agreement.get("spearman"),
        "mean error": agreement.get("mean_error"),
        "AUROC": sides.get("auroc"),
    }
    return found | {name: each for name, each in optional.items() if each}


def shown(name: str, estimate: dict[str, Any], digits: int = 3) -> str:
    if name.startswith(("recall", "accuracy")):
        return rate(estimate, digits - 2)
    return number(estimate, 2, "+") if name == "mean error" else number(estimate, digits)


def _agreement(
    statistics: dict[str, dict[str, Any]], requirements: list[dict[str, Any]], scale: Scale
) -> Table:
    decided = {"accuracy": "accuracy where a side won"} if scale.kind == "pairwise" else {}
    needs = {decided.get(each["name"], requirement_title(each["name"])): _need(each) for each in requirements}
    rows = [
        [name, shown(name, each), f"{each['n']:,}" if "n" in each else "", needs.get(name, "")]
        for name, each in statistics.items()
    ]
    return Table(["agreement", "", "n", "needs"], rows)


def _need(requirement: dict[str, Any]) -> str:
    minimum = requirement["minimum"]
    bar = f"{minimum:.0%}" if requirement["name"].endswith(("recall", "accuracy")) else f"{minimum:g}"
    alternative = ", or a rater's level" if requirement["ceiling_gap"] else ""
    return f"{bar if minimum else 'over 0'}{alternative}: {_MET[requirement['status']]}"


def _confusion(agreement: dict[str, Any], scale: Scale) -> list[Block]:
    matrix, recall = agreement.get("confusion"), agreement.get("recall", {})
    if matrix is None or len(matrix["levels"]) > _MOST_CLASSES_SHOWN:
        matrix, recall = agreement["pass_fail"].get("confusion"), {}
    if matrix is None:
        return []
    with_recall = bool(recall) and scale.kind != "binary"
    cells = [[f"{count:,}" for count in row] for row in matrix["counts"]]
    for row, shares in zip(cells, matrix.get("shares", []), strict=False):
        row[:] = [f"{count} ({percent(share)})" for count, share in zip(row, shares, strict=True)]
    rows = [
        [
            f"labelled {level}",
            *counts,
            *([rate(recall[level])] if with_recall else []),
        ]
        for level, counts in zip(matrix["levels"], cells, strict=True)
    ]
    return [
        Text(),
        Table(["the judge said", *matrix["levels"], *["recall"] * with_recall], rows, numeric=True),
        *[Text("  Labelled items, and the share of all that they stand for.", "quiet")]
        * ("shares" in matrix),
    ]


def _yardsticks(judge: dict[str, Any], record: dict[str, Any], brief: bool) -> list[Block]:
    lines, ceiling, alt_test = [], judge["ceiling"], judge["agreement"]["alt_test"]
    score = next(each["score"] for each in record["ranking"]["judges"] if each["name"] == judge["name"])
    if not brief and record["trivial"] and score["value"] is not None:
        rivals = ", ".join(
            f'"{each["name"]}" gets {each["score"]["value"]:z.3f}' for each in record["trivial"]
        )
        lines.append(f"its {record['ranking']['measure']} is {number(score)}; {rivals}")
    if ceiling["gap"]["value"] is not None:
        lines.append(
            f"human ceiling: its {ceiling['measure']} with a rater is "
            f"{ceiling['judge']['value']:.3f}, and another "
            f"rater's is {ceiling['humans']['value']:.3f}. The gap is {number(ceiling['gap'], 3, '+')}"
        )
    if alt_test["winning_rate"] is not None:
        lines.append(
            f"alt-test (margin {alt_test['epsilon']:g}): it could stand in for "
            f"{alt_test['winning_rate']:.0%} of "
            f"{counted(alt_test['raters'], 'rater')}, with an advantage of {alt_test['advantage']:.2f}"
            + _alt_test_caveat(alt_test, judge["verdict"])
        )
    lines += first_wrong_line(judge)
    if judge["stability"]["consistency"]["value"] is not None:
        lines.append(f"two repeats agree on {rate(judge['stability']['consistency'])} of items")
    return [Text(), *(Text(f"  {sentence(line)}") for line in lines)] if lines else []


def _alt_test_caveat(alt_test: dict[str, Any], verdict: str) -> str:
    if "caveat" in alt_test:
        return f". {sentence(alt_test['caveat'])}"
    lenient = verdict != "trusted" and alt_test["winning_rate"]
    return ". That test is lenient, and never decides alone" if lenient else ""


def _slices(column: str, groups: dict[str, Any], scale: Scale) -> Table:
    columns = {value: main_statistics(group, scale) for value, group in groups.items()}
    names = list(next(iter(columns.values())))[:3]
    rows = [
        [value, f"{groups[value]['counts']['scored']:,}", *(shown(name, own[name]) for name in names)]
        for value, own in columns.items()
    ]
    return Table([column, "scored", *names], rows)


def _tests_shown(bias: dict[str, Any]) -> dict[str, Any]:
    """The tests that apply. Where a judge has relatives among the systems, they get a row of their own."""
    tests, own = dict(bias), bias["self_preference"]
    if "own_family" in own and own["own_family"]["effect"]["value"] is not None:
        tests |= {"self_preference": own["own_model"], "family preference": own["own_family"]}
    return {name: test for name, test in tests.items() if test["status"] != "not-applicable"}


def _bias(judge: dict[str, Any], brief: bool) -> list[Block]:
    tests = _tests_shown(judge["bias"])
    rows = []
    for name, test in tests.items():
        effect = "" if test["effect"]["value"] is None else number(test["effect"], 3, "+")
        rows.append([bias_title(name), test["status"], effect, f"{test['tolerance']:g}", test["basis"] or ""])
    blocks: list[Block] = (
        [Text(), Table(["bias", "status", "effect", "tolerance", "basis"], rows)] if rows else []
    )
    for name, test in tests.items():
        said = (
            []
            if test["finding"] in judge["reasons"] or test["status"] == "not-testable"
            else [test["finding"]]
        )
        said += [f"It needs {test['needs']}."] if test["status"] == "inconclusive" and test["needs"] else []
        if said and not (brief and test["status"] == "pass"):
            blocks.append(Text(f"  {bias_title(name).capitalize()}: {' '.join(said)}", "quiet"))
    return blocks + _controls(judge["controls"])


def _controls(controls: dict[str, Any] | None) -> list[Block]:
    if controls is None:
        return []
    noise, defect = number(controls["noise"]), number(controls["sensitivity"])
    again = (
        "asking again changes nothing"
        if controls["noise"].get("high") == 0
        else f"asking again moves a score by {noise}"
    )
    moves = f"{again}, and a planted defect lowers a score by {defect}"
    return [Text(f"  Controls, on {counted(controls['items'], 'run')}: {moves}.", "quiet")]


def calibration_blocks(record: dict[str, Any]) -> list[Block]:
    judges, scale = best_first(record), Scale.from_dict(record["scale"])
    blocks = [heading(record), *about_the_data(record), *origin_blocks(record), *tuned_on_blocks(record)]
    blocks += direction_notes(record["rubric"], scale) if scale.direction is None else []
    blocks += changed_requirements(record["trust"]["overrides"])
    blocks += level_blocks(record, judges)
    if len(judges) > 1:
        blocks += [Text(), *ranking_blocks(record), Text(), side_by_side(judges, scale)]
    for judge in judges:
        blocks += [
            Text(),
            *decision_blocks(judge, record["rubric"], record["level"]),
            *evidence(judge, record, brief=len(judges) > 1),
        ]
    blocks += [*still_useful(record), Text(), *rater_blocks(record["humans"]), *not_testable(judges)]
    if record["data"]["constructed"] and "human" not in record["humans"]["sources"]:
        blocks.append(
            Text(
                "For real people's labels, try `judge calibrate qags --limit 200` or `judge "
                "calibrate trec-dl`."
            )
        )
    clustered = ", clustered by task" if _of_tasks(record) else ""
    return [*blocks, Text(f"Brackets are 95% intervals{clustered}. --json has every statistic.", "quiet")]


def several_calibration_blocks(records: list[dict[str, Any]]) -> list[Block]:
    """Every question's verdicts first, and then each in full."""
    rows = [
        [record["rubric"], judge["name"], judge["verdict"], f"{record['humans']['items']:,}"]
        for record in records
        for judge in best_first(record)
    ]
    blocks: list[Block] = [
        Text(f"{records[0]['data']['name']}: {len(records)} questions, each with its own labels", "strong"),
        Table(["question", "judge", "verdict", "labelled"], rows),
    ]
    for record in records:
        blocks += [Text(), Text(f"On {record['rubric']}", "strong"), *calibration_blocks(record)]
    return blocks


def heading(record: dict[str, Any]) -> Text:
    scale = Scale.from_dict(record["scale"])
    noun = "labelled step" if record["level"] == "step" else "labelled item"
    items = counted(record["humans"]["items"], noun)
    return Text(f"{record['data']['name']}: {items}{_of_tasks(record)}, on the scale {scale.with_its_mark()}")


def _of_tasks(record: dict[str, Any]) -> str:
    tasks = record.get("sampling", {}).get("labelled_tasks") or record["population"]["tasks"]
    return f" of {counted(tasks, 'task')}" if tasks < record["humans"]["items"] else ""


def best_first(record: dict[str, Any]) -> list[dict[str, Any]]:
    order = [each["name"] for each in record["ranking"]["judges"]]
    return sorted(record["judges"], key=lambda judge: order.index(judge["name"]))


def decision_blocks(judge: dict[str, Any], rubric: str, level: str) -> list[Block]:
    on = ("" if rubric == UNNAMED else f" on {rubric}") + ", for steps" * (level == "step")
    return [
        Text(
            f"{judge['verdict'].upper()}  {judge['name']}{on}{loose_ends(judge)}",
            VERDICT_TONES[judge["verdict"]],
        ),
        *(Text(reason) for reason in judge["reasons"]),
        Text(f"Next: {judge['next_step']}"),
    ]


def ranking_blocks(record: dict[str, Any]) -> list[Block]:
    judges, ranked = {judge["name"]: judge for judge in record["judges"]}, record["ranking"]
    priced = any(judge["cost_per_1000"] is not None for judge in judges.values())
    rows = []
    for each in ranked["judges"]:
        judge = judges[each["name"]]
        behind = (
            "best"
            if each["behind_best"] is None
            else number(each["behind_best"]) + " *" * each["clearly_behind"]
        )
        cost = "unknown" if judge["cost_per_1000"] is None else dollars(judge["cost_per_1000"])
        rows.append([each["name"], judge["verdict"], number(each["score"]), behind, *[cost] * priced])
    rows += [[each["name"], "(trivial)", _exact(each), "", *[""] * priced] for each in record["trivial"]]
    header = ["judge", "verdict", ranked["measure"], "behind the best", *["1,000 runs"] * priced]
    blocks: list[Block] = [Text(choice(list(judges.values())), "strong"), Table(header, rows)]
    if any(each["clearly_behind"] for each in ranked["judges"]):
        blocks.append(Text("  * clearly behind, allowing for the number of judges compared", "quiet"))
    if any(judge["counts"]["unscored"] for judge in judges.values()):
        blocks.append(Text("  Here an unscored item counts as the worst possible answer.", "quiet"))
    return blocks


def _exact(trivial: dict[str, Any]) -> str:
    """A trivial judge is a yardstick, so its interval is left to the JSON."""
    value = trivial["score"]["value"]
    return "undefined" if value is None else f"{value:z.3f}"


def choice(judges: list[dict[str, Any]]) -> str:
    trusted = [judge for judge in judges if judge["verdict"] == "trusted"]
    if not trusted:
        return f"None of the {len(judges)} judges is trusted."
    names = f"Trusted: {', '.join(judge['name'] for judge in trusted)}."
    if len(trusted) == 1 or any(judge["cost_per_1000"] is None for judge in trusted):
        return names
    return (
        f"{names} The cheapest of these is {min(trusted, key=lambda judge: judge['cost_per_1000'])['name']}."
    )


def side_by_side(judges: list[dict[str, Any]], scale: Scale) -> Table:
    columns = [main_statistics(judge["agreement"], scale) for judge in judges]
    names = list(columns[0])[: 3 if scale.kind == "pairwise" else 4]
    rows = [
        [judge["name"], *(shown(name, own[name], digits=2) for name in names)]
        for judge, own in zip(judges, columns, strict=True)
    ]
    return Table(["judge", *names], rows)


def not_testable(judges: list[dict[str, Any]]) -> list[Block]:
    """What each test that couldn't run needs, said once for all the judges that share the need."""
    who: dict[tuple[str, str], list[str]] = {}
    for judge in judges:
        for name, test in judge["bias"].items():
            if test["status"] == "not-testable":
                who.setdefault((name, test["needs"]), []).append(judge["name"])
    return [
        Text(
            f"To test {bias_title(name)}{'' if len(names) == len(judges) else ' for ' + some(names, 3)}, "
            f"it needs {needs}.",
            "quiet",
        )
        for (name, needs), names in who.items()
    ]


def rater_blocks(humans: dict[str, Any]) -> list[Block]:
    who = "" if list(humans["sources"]) == ["human"] else f" ({' and '.join(humans['sources'])})"
    raters = named_raters([each["name"] for each in humans["by_rater"]], humans["raters"])
    line = f"Labels{who}: {humans['labels']:,} from {raters}. "
    if humans["alpha"]["value"] is None:
        line += f"Their own agreement is unknown: {humans['alpha']['reason']}."
    else:
        line += f"Their alpha is {number(humans['alpha'])}, on {counted(humans['alpha']['n'], 'item')}."
    blocks: list[Block] = [Text(line)]
    if humans.get("adjudicated"):
        settled = f"{counted(humans['adjudicated'], 'item')} took an adjudicator's label"
        blocks.append(
            Text(
                f"Raters differed on {humans['disputed']:,}; {settled}. Their alpha is of their first labels."
            )
        )
    if humans["no_majority"]:
        blocks.append(
            Text(
                f"Items with no majority, which judges aren't scored on: {humans['no_majority']:,}.",
                "warning",
            )
        )
    if humans.get("rounded"):
        blocks.append(
            Text(f"Items whose median fell between two grades, and was rounded down: {humans['rounded']:,}.")
        )
    for rater in humans["by_rater"]:
        if rater["name"] in humans["outliers"]:
            figure = f"{humans['rater_measure']} of {rate(rater['agreement'])}"
            blocks.append(Text(f"The rater {rater['name']} is far from the rest, with {figure}.", "warning"))
    return blocks
