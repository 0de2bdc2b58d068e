"""The summary of a calibration: the decision first, and then the evidence."""

from typing import Any

from judge_workbench.calibration.wording import title
from judge_workbench.calls.progress import dollars
from judge_workbench.errors import counted, some
from judge_workbench.records import Scale
from judge_workbench.records.verdict import UNNAMED
from judge_workbench.report.blocks import Block, Table, Text, number, rate
from judge_workbench.report.common import (
    VERDICT_TONES,
    about_the_data,
    changed_requirements,
    loose_ends,
    named_raters,
)
from judge_workbench.report.evidence import evidence, main_statistics, shown
from judge_workbench.report.origin import origin_blocks, still_useful
from judge_workbench.report.rubric_scores import direction_notes
from judge_workbench.report.steps import level_blocks
from judge_workbench.report.tuning import tuned_on_blocks


def calibration_blocks(record: dict[str, Any]) -> list[Block]:
    judges, scale = best_first(record), Scale.from_dict(record["scale"])
    blocks = [heading(record), *about_the_data(record), *origin_blocks(record), *tuned_on_blocks(record)]
    blocks += direction_notes(record["rubric"], record["scale"]) if scale.direction is None else []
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
            f"To test {title(name)}{'' if len(names) == len(judges) else ' for ' + some(names, 3)}, "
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
