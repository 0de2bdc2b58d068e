"""Which question a column answers, and which columns are nobody's opinion."""

import csv
import json
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.readers.questions import questions_of
from judge_workbench.rubrics import find_rubric

WORDS = ("pass", "fail")
ONE, TWO = [5, 4, 4, 2, 1, 5, 3, 2, 5, 1, 4, 2], [4, 4, 5, 2, 2, 5, 3, 1, 5, 1, 4, 3]
MEAN = [(a + b) / 2 for a, b in zip(ONE, TWO, strict=True)]
APART = [abs(a - b) for a, b in zip(ONE, TWO, strict=True)]


def correct(count=16):
    return [WORDS[at % 2] for at in range(count)]


def polite(count=16):
    return [WORDS[at // 2 % 2] for at in range(count)]


def table(**columns):
    rows = enumerate(zip(*columns.values(), strict=True))
    return [{"id": at, "output": f"Shop {at}.", **dict(zip(columns, row, strict=True))} for at, row in rows]


def save(rows, name="sheet.csv"):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return name


def kappas(record):
    return {
        judge.get("rubric") or record["rubric"]: judge["agreement"]["kappa"]["value"]
        for judge in record["judges"]
    }


def raters(rows, **options):
    return {each["name"]: each["rubric"] for each in jw.inspect(rows, **options).to_dict()["raters"]}


def two_criteria():
    return table(
        human_correct=correct(), human_polite=polite(), judge_correct=correct(), judge_polite=polite()
    )


@pytest.mark.parametrize("flags", [[], ["--map", "human=human_correct"], ["--rubric", "correct"]])
def test_a_judge_that_follows_another_criterion_is_untrusted(judge, flags):
    rows = table(human_correct=correct(240), human_polite=polite(240), judge_correct=polite(240))
    record = json.loads(judge("calibrate", save(rows), "--json", *flags).stdout)
    [only] = record["judges"]
    assert (only["verdict"], only["agreement"]["kappa"]["value"]) == ("untrusted", 0)
    assert (only["agreement"]["kappa"]["n"], record["humans"]["raters"]) == (240, 1)


def test_each_criterion_is_calibrated_and_kept(judge):
    record = json.loads(judge("calibrate", save(two_criteria()), "--json", "--out", "eval").stdout)
    assert kappas(record) == {"correct": 1, "polite": 1}
    assert [each["humans"]["items"] for each in record["rubrics"].values()] == [16, 16]
    standing = {name: each["calibration"] for name, each in jw.score("eval").to_dict()["rubrics"].items()}
    assert standing == {"correct": "inconclusive", "polite": "inconclusive"}
    said = judge("calibrate", "sheet.csv").stdout
    assert "2 questions" in said
    assert "Labels: 16 from 1 rater (human_polite)." in said
    assert "32 labels, 1 rater, 32 verdicts, 1 judge" in judge("inspect", "sheet.csv").stdout


def test_the_result_of_several_questions_in_python():
    rows = table(
        human_correct=correct(240),
        human_polite=polite(240),
        judge_correct=correct(240),
        judge_polite=correct(240),
    )
    result = jw.calibrate(rows)
    assert result.verdict == "untrusted"
    frame = result.to_frame().query("statistic == 'kappa'")
    assert dict(zip(frame.rubric, frame.value, strict=True)) == {"correct": 1, "polite": 0}
    assert jw.analyse(result, rubric="polite").to_dict()["rubric"] == "polite"


@pytest.mark.parametrize(
    ("people", "judges", "expected"),
    [
        ("human_1 human_2 human_ann human_bob", "judge judge_1 judge_2 judge_gpt-4o", "- - - - - - - -"),
        ("human_a human_florence", "judge_a judge_claude", "- - - -"),
        ("human_score", "judge_score", "- -"),
        ("human_label", "judge_verdict", "- -"),
        ("human_expert_1 human_expert_2 human_crowd_1 human_crowd_2", "judge", "- - - - -"),
        ("human_score human_label", "judge_score", "score label score"),
        ("human_pace human_wit", "judge_pace", "pace wit pace"),
        ("human_1_wit human_2_wit", "judge_gpt-4.1_wit judge_mine_wit", "wit wit wit wit"),
        ("human_ann_polite human_bob_polite human_ann_wit", "judge", "polite polite wit -"),
        ("human_ann_wit human_bob_wit human_ann_pace human_bob_pace", "", "wit wit pace pace"),
        ("human_correct_score human_polite_score", "judge_correctness", "correctness polite correctness"),
        ("human_answer_relevance human_context_relevance", "", "answer_relevance context_relevance"),
        ("human human-tone", "judge", "- tone -"),
    ],
)
def test_what_the_names_say(people, judges, expected):
    found = questions_of(people.split(), judges.split())
    assert " ".join(found[name] or "-" for name in f"{people} {judges}".split()) == expected


def test_one_question_needs_no_name():
    record = jw.calibrate(
        table(human_1_correct=correct(), human_2_correct=correct(), judge_correct=correct())
    )
    assert (kappas(record.to_dict()), record.to_dict()["humans"]["raters"]) == ({"verdict": 1}, 2)


def test_the_side_may_come_last():
    rows = table(wit_human=correct(), pace_human=polite(), wit_judge=correct(), pace_judge=correct())
    assert kappas(jw.calibrate(rows).to_dict()) == {"wit": 1, "pace": 0}
    said = [{"id": at, "safety_human": correct()[at], "wit_human": polite()[at]} for at in range(16)]
    rows = table(safety_judge=correct(), wit_judge=correct())
    assert kappas(jw.calibrate(rows, labels=said).to_dict()) == {"safety": 1, "wit": 0}
    assert raters(table(needs_human=correct(), llm_judge=correct())) == {}


@pytest.mark.parametrize("names", [("human_correct", "human_polite"), ("correct", "polite"), ("polite",)])
def test_labels_in_a_file_of_their_own(names):
    said = [
        {"id": at} | {e: (correct if "correct" in e else polite)()[at] for e in names} for at in range(16)
    ]
    record = jw.calibrate(table(judge_correct=polite(), judge_polite=polite()), labels=said).to_dict()
    assert kappas(record) == ({"correct": 0, "polite": 1} if len(names) > 1 else {"polite": 1})


def test_a_plain_judge_beside_two_questions_needs_the_flag():
    rows = table(human_correct=correct(), human_polite=polite(), judge=polite())
    with pytest.raises(jw.InputError, match=r"are for correct, polite.*rubric='correct'"):
        jw.calibrate(rows)
    assert kappas(jw.calibrate(rows, rubric="correct").to_dict()) == {"correct": 0}
    assert kappas(jw.calibrate(rows, rubric="polite").to_dict()) == {"polite": 1}
    assert not any("corrected" in name for name in jw.score(rows).metrics if name.startswith("verdict"))


def test_plain_labels_beside_two_criteria_need_the_flag():
    rows = table(human=correct(), judge_correct=correct(), judge_polite=polite())
    with pytest.raises(jw.InputError, match="Which rubric"):
        jw.calibrate(rows)
    assert kappas(jw.calibrate(rows, rubric="correct").to_dict()) == {"correct": 1}


def test_a_plain_column_is_no_second_rater_of_a_named_question():
    rows = table(human=correct(), human_polite=polite(), judge_polite=polite())
    assert jw.calibrate(rows).to_dict()["humans"]["labels"] == 16
    rows = table(human=correct(), human_polite=polite(), judge=correct())
    assert kappas(jw.calibrate(rows).to_dict()) == {"verdict": 1}


def test_a_mapped_column_keeps_its_question():
    assert kappas(jw.calibrate(two_criteria(), map={"human": "human_polite"}).to_dict()) == {"polite": 1}


def test_a_rubric_names_its_column_whatever_its_file_is_called(judge):
    Path("v2.yaml").write_text(
        find_rubric("faithfulness").source.replace("name: faithfulness", "name: on-brand")
    )
    rows = table(human_on_brand=correct(), human_wit=polite(), judge=correct())
    record = jw.calibrate(rows, rubric="v2.yaml").to_dict()
    assert (kappas(record), record["humans"]["labels"]) == ({"on-brand": 1}, 16)
    with pytest.raises(jw.InputError, match=r"No label is for on-brand.*map={'human': 'human_correct'}"):
        jw.calibrate(table(human_correct=correct(), human_polite=polite()), rubric="v2.yaml")


def test_a_folder_that_took_questions_for_raters_is_put_right(judge):
    sheet = save(table(human_wit=correct(), human_pace=polite(), judge=polite()))
    assert jw.calibrate(sheet, out="eval").to_dict()["humans"]["raters"] == 2
    save(table(human_wit=correct(), human_pace=polite(), judge_wit=polite()))
    record = jw.calibrate(sheet, out="eval").to_dict()
    assert (kappas(record), record["humans"]["raters"]) == ({"wit": 0}, 1)
    assert Path("eval/given-labels.jsonl").read_text().count("\n") == 32


def test_verdicts_that_gain_a_question_count_once(judge):
    jw.score(save(table(human_correct=correct(), judge_correct=polite())), out="eval")
    jw.score(save(two_criteria()), out="eval")
    assert [*jw.score("eval").to_dict()["rubrics"]] == ["correct", "polite"]


def test_an_export_keeps_its_raters(judge):
    said = [{"id": at, "rater": name, "label": correct()[at]} for name in ("wit", "mean") for at in range(16)]
    jw.score(table(judge_wit=correct()), labels=said, out="eval")
    judge("export", "eval", "--out", "out.csv")
    assert raters("out.csv") == {"human_wit": None, "human_mean": None}


@pytest.mark.parametrize("flags", [[], ["--map", "human_1=rater1_score", "--map", "human_2=rater2_score"]])
def test_a_mean_and_a_difference_are_no_raters(judge, flags):
    rows = table(
        rater1_score=ONE, rater2_score=TWO, human_score_mean=MEAN, human_score_abs_diff=APART, judge=MEAN
    )
    record = json.loads(judge("calibrate", save(rows), "--scale", "0.0..5.0", "--json", *flags).stdout)
    assert record["humans"]["raters"] == 2
    assert record["humans"]["alpha"]["value"] == pytest.approx(0.904, abs=0.001)
    assert record["judges"][0]["agreement"]["alpha"]["value"] == 1


def test_a_mean_alone_is_the_label():
    rows = table(human_mean=MEAN, human_median=ONE, human_sd=APART, human_abs_diff=APART, judge=MEAN)
    assert raters(rows) == {"human_mean": None}


@pytest.mark.parametrize(
    "function", [max, min, lambda a, b: (a + b) / 2, lambda a, b: a + b, lambda a, b: a - b]
)
def test_a_function_is_known_by_its_values(function):
    rows = table(human=list(map(function, ONE, TWO)), human_ann=ONE, human_bob=TWO)
    assert [*raters(rows)] == ["human_ann", "human_bob"]


def test_a_majority_is_no_rater_but_one_who_sides_with_it_is():
    truth = correct()
    votes = {f"human_{k}": [WORDS[(at + (at % 5 == k)) % 2] for at in range(16)] for k in (1, 2, 3)}
    assert [*raters(table(**votes, human_label=truth))] == [*votes]
    assert [*raters(table(**votes, human_majority=truth))] == [*votes]
    for name in ("human_4", "human_max"):
        assert [*raters(table(**votes, **{name: truth}))] == [*votes, name]
    assert len(raters(table(human=truth, human_1=truth, human_2=truth))) == 3
    assert len(raters(table(human=ONE, human_1=ONE, human_2=TWO))) == 3


def test_a_final_label_settles_the_raters_and_is_not_one_of_them():
    rows = table(human_1=correct(), human_2=polite(), human_final=correct(), judge=correct())
    humans = jw.calibrate(rows).to_dict()["humans"]
    assert (humans["raters"], humans["labels"], humans["no_majority"]) == (2, 32, 0)


def test_a_column_of_hits_is_no_judge():
    hits = [a == b for a, b in zip(correct(), polite(), strict=True)]
    rows = table(human=correct(), judge=polite(), judge_correct=hits, human_judge_agree=hits)
    found = jw.inspect(rows).to_dict()
    assert [each["name"] for each in (*found["raters"], *found["judges"])] == ["human", "judge"]


def test_a_mapped_rater_or_judge_is_alone():
    rows = table(grade=ONE, auto=TWO, human=TWO, human_ann=TWO, human_mean=MEAN, judge_b=ONE)
    found = jw.inspect(rows, map={"human": "grade", "judge": "auto"}).to_dict()
    assert [each["name"] for each in (*found["raters"], *found["judges"])] == ["human", "judge"]
    assert any('"human_ann", "human_mean", "judge_b"' in note for note in found["notes"])
    assert [*raters(rows, map={"human_1": "grade", "human_2": "human_mean"})] == ["human_1", "human_2"]


def test_score_names_the_raters(judge):
    sheet = save(table(human_ann=correct(), human_bob=correct(), judge=polite()))
    assert "Labels from 2 raters (human_ann, human_bob)." in judge("score", sheet, "--out", "eval").stdout
    assert "32 labels from 2 raters (human_ann, human_bob)" in Path("eval/report.html").read_text()


@pytest.mark.parametrize(
    "third",
    [
        {"human": [int(each + 0.5) for each in MEAN]},
        {"human": [round(each) for each in MEAN]},
        {"human_match": [not each for each in APART]},
        {"human_gold": [(a, b)[at % 2] for at, (a, b) in enumerate(zip(ONE, TWO, strict=True))]},
    ],
)
def test_what_is_made_from_two_raters_is_no_third(third):
    assert [*raters(table(human_ann=ONE, human_bob=TWO, **third))] == ["human_ann", "human_bob"]


@pytest.mark.parametrize("word", ["mean", "failure_mode"])
def test_each_raters_own_mean_counts(word):
    columns = {f"human_ann_{word}": ONE, f"human_bob_{word}": TWO}
    assert [*raters(table(**columns))] == [*columns]


@pytest.mark.parametrize("word", ["knowledge_gap", "resolved"])
def test_a_question_may_sound_like_a_derived_column(word):
    own = {f"human_{word}": correct(), f"judge_{word}": correct()}
    found = raters(table(**own, human_polite=polite(), judge_polite=polite()))
    assert [*found] == [f"human_{word}", "human_polite"]
    assert found[f"human_{word}"] == word


def test_two_editions_of_a_judge_answer_one_question():
    rows = table(human=correct(), judge_original=polite(), judge_revised=correct())
    found = jw.calibrate(rows).to_dict()["judges"]
    assert [each["agreement"]["kappa"]["value"] for each in found] == [0, 1]


def test_numbered_raters_are_of_one_question_whatever_the_judges_answer():
    mapped = {"human_1": "human_correct", "human_2": "human_polite"}
    assert raters(two_criteria(), map=mapped) == {"human_1": None, "human_2": None}


def test_each_persons_column_is_suggested():
    found = jw.inspect(table(ann=correct(), bob=polite(), llm_verdict=correct())).to_dict()["suggested"]
    assert found["map"] == {"human_ann": "ann", "human_bob": "bob", "judge": "llm_verdict"}
