"""Reading a policy, and the suite of a run."""

from datetime import date

import pytest

from judge_workbench import InputError, Run
from judge_workbench.decision.policy import Gate, read_policy
from judge_workbench.decision.suites import Suites

SMALLEST = "gates:\n  - {metric: pass@1, min: 0.3}\n  - {metric: faithfulness, max_drop: 0.03}\n"


@pytest.fixture
def read(tmp_path):
    def reader(text, encoding="utf-8"):
        (tmp_path / "policy.yaml").write_bytes(text.encode(encoding))
        return read_policy(tmp_path / "policy.yaml")

    return reader


def test_three_lines_make_a_policy_of_hard_gates(read):
    policy = read(SMALLEST)
    assert policy.gates == (Gate(metric="pass@1", min=0.3), Gate(metric="faithfulness", max_drop=0.03))
    assert (policy.gates[0].hard, policy.traffic) == (True, {"everyday": 1})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SMALLEST.replace("\n", "\r\n"), "utf-8-sig"),
        (SMALLEST, "utf-16"),
        (f"# é\nformat: 1\n{SMALLEST}", "cp1252"),
        (SMALLEST.replace("0.3}", "30 %}").replace("0.03", "'3e-2'"), "utf-8"),
    ],
)
def test_the_way_it_is_saved_changes_nothing(read, text, encoding):
    assert read(text, encoding).describe() == read(SMALLEST).describe()


def test_a_dict_reads_as_the_file_does(read):
    gate = {"metric": "m", "max": 0.007, "hard": False, "expires": date(2030, 1, 2), "slice": {"new": True}}
    text = "gates: [{metric: m, max: 0.7%, hard: No, expires: 2030-01-02, slice: {new: true}}]"
    assert read_policy({"gates": [gate]}) == read(text)


def test_a_gate_takes_the_defaults_that_it_does_not_replace(read):
    policy = read(
        "defaults: {owner: release-owner, min_tasks: 200, min_slice_tasks: 20, suite: Critical risk}\n"
        "traffic: {everyday: 3, edge_cases: 1, faults: 0}\n"
        "gates:\n"
        "  - {metric: a, min: 0.5, owner: rater-1}\n"
        "  - {metric: a, min: 0.5, each: language}\n"
        "  - {metric: a, min: 0.5, slice: {language: 'no'}, min_tasks: 50}\n"
    )
    assert [(each.owner, each.least_tasks) for each in policy.gates] == [
        ("rater-1", 200),
        ("release-owner", 20),
        ("release-owner", 50),
    ]
    assert (policy.gates[2].slice, policy.gates[2].suite) == ({"language": "no"}, ("critical",))
    assert policy.traffic == {"everyday": 0.75, "boundary": 0.25}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("mni: 0.5", 'line 2: unknown key "mni". Did you mean `min`'),
        ("min: 0.5, min_sample: 30", "Did you mean `min_tasks`"),
        ("min: 0.5, min: 0.6", 'line 2: the key "min" appears twice'),
        ("min: 0,9", "decimal comma"),
        ("min:0.9", "space after the colon"),
        ("min: '1,000'", "with no comma"),
        ("min: .nan", "line 2, `min`: .* is not a number"),
        ("min: NaN", "is not a number"),
        ("max: 1e999", "is not a number"),
        ("min: true", "is not a number"),
        ("min: ", "this is empty"),
        ("min: [0.5]", "one value"),
        ("min: 0.9, max: 0.5", r"`min` \(0.9\) is above `max`"),
        ("max_drop: -0.03", "Write 0.03"),
        ("hard: false", "has no limit"),
        ("never: false", "has no limit"),
        ("never: true, max: 0.1", "leaves no room"),
        ("never: true, hard: maybe", "true or false"),
        ("never: true, max_unscored: 1", "such as 5%"),
        ("never: true, min_tasks: 2.5", "whole number"),
        ("never: true, min_slice_tasks: 5", "with `slice` or `each`"),
        ("never: true, expires: 01/02/2030", "year, month and day"),
        ("never: true, suite: []", "the list is empty"),
        ("never: true, slice: language", "`each: language`"),
        ("never: true, slice: {Suite: critical}", "its own key"),
    ],
)
def test_a_faulty_gate_is_refused_with_its_line(read, keys, message):
    with pytest.raises(InputError, match=message):
        read(f"gates:\n  - {{metric: success, {keys}}}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a mapping with gates"),
        ("- {metric: a, min: 1}", "a mapping with gates"),
        ("gates: []", "must list 1 to 200"),
        ("gates: {metric: a, min: 1}", "after a dash"),
        ("gates: [success]", "keys with their values"),
        ("gates: [{min: 1}]", "no `metric`"),
        ("gates:\n\t- a", "not valid YAML"),
        (f"format: 2\nnews: 1\n{SMALLEST}", "has format 2"),
        (f"format: one\n{SMALLEST}", 'has format "one"'),
        (f"owner: x\n{SMALLEST}", "under `defaults`"),
        (f"defaults: {{hard: false}}\n{SMALLEST}", "write it in each gate"),
        (f"traffic: {{everyday: 0}}\n{SMALLEST}", "at least one is above 0"),
        (f"traffic: {{everyday: 90%, boundary: 10}}\n{SMALLEST}", "all one way"),
        (f"traffic: {{faults: 1, injected faults: 1}}\n{SMALLEST}", "named twice"),
        pytest.param("#" * 2_000_000, "at most", id="huge"),
    ],
)
def test_a_faulty_policy_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_every_problem_is_reported_at_once():
    with pytest.raises(InputError, match=r"(?s)policy, gate 1, `min`.*policy, gate 2: unknown key"):
        read_policy({"gates": [{"metric": "a", "min": float("nan")}, {"metric": "a", "mx": 1}]})


def test_a_path_that_is_no_policy(tmp_path):
    for path, message in ((tmp_path, "policy file first"), (tmp_path / "absent.yaml", "no such policy")):
        with pytest.raises(InputError, match=message):
            read_policy(path)


def test_a_run_without_a_suite_is_taken_for_everyday_traffic():
    given = ["Everyday traffic", "critical_risk", "Injected-Faults ", " ", None]
    suites = Suites.of([Run(str(at), metadata={"Suite": each}) for at, each in enumerate(given)])
    assert suites.describe().to_dict() == {
        "runs": {"everyday": 3, "critical": 1, "faults": 1},
        "assumed_everyday": 2,
    }


def test_any_other_value_is_a_suite_of_its_own():
    given = ["Banking", "banking ", 2, "critical"]
    suites = Suites.of([Run(str(at), metadata={"suite": each}) for at, each in enumerate(given)])
    assert list(suites.counts().items()) == [("critical", 1), ("2", 1), ("banking", 2)]
