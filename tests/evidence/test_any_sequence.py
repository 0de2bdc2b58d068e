"""Whatever commands a folder sees, no label is lost or moves, and no gate passes against the labels.

The judge passes nearly every run, and is trusted on other data. The constructed labels agree with it only
on the first version's politeness, and otherwise fail most runs.
"""

import json
import random
from itertools import count
from pathlib import Path

import pytest

import judge_workbench as jw
from judge_workbench.workspace.questions import questions
from judge_workbench.workspace.source import open_results
from tests.support.sheets import read_sheet, save_sheet

RUNS = 40
CONSTRUCTS = {"polite": "Whether the reply is polite.", "french": "Whether the reply is in French."}
GOOD = ("v1", "polite")


def truth(version, question, run_id):
    passes = (version, question) == GOOD or random.Random(f"{version}{question}{run_id}").random() < 0.2
    return "pass" if passes else "fail"


def runs(version):
    return [
        {"id": f"r{at}", "input": f"Question {at}?", "output": f"Answer {at} of {version}"}
        | {"judge": "pass" if at else "fail"}
        for at in range(RUNS)
    ]


def rubric(name, question, instructions="Judge it."):
    Path(f"{name}.yaml").write_text(
        f"version: 1\nconstruct: {CONSTRUCTS[question]}\ninstructions: {instructions}\n"
        "fields: [input, output]\nscale: {type: binary}\n"
    )
    return f"{name}.yaml"


class Team:
    """Runs commands on the folder `eval`, and remembers which labels they accepted."""

    def __init__(self, judge, seed):
        self.judge, self.random, self.numbers = judge, random.Random(seed), count()
        self.version, self.asks = "v1", {}
        self.given, self.ever = {"v1": set(), "v2": set()}, set()
        self.files, self.sheets, self.passes, self.stops = [], [], 0, 0

    @property
    def counting(self):
        return self.given[self.version]

    def _accept(self, version, question, ids):
        assert version == self.version, "labels of other answers were taken"
        self.counting.update((question, each) for each in ids)
        self.ever |= {(each, truth(version, question, each)) for each in ids}

    def _some_rubric(self):
        name = self.random.choice(sorted(self.asks))
        return name, self.asks[name]

    def score(self, version=None):
        """With a new, edited or renamed rubric; perhaps on other runs, and in any order."""
        version = version or self.random.choice([self.version] * 3 + ["v1", "v2"])
        name, question = self.random.choice("ab"), self.random.choice(list(CONSTRUCTS))
        rows = self.random.sample(runs(version), RUNS)
        Path("runs.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))
        file = rubric(name, question, f"Judge it, take {next(self.numbers)}.")
        trust = ["--calibration", f"trusted-{name}-{question}"]
        if self.judge("score", "runs.jsonl", "--rubric", file, *trust, "--out", "eval").exit_code:
            assert version != self.version, "the folder's own runs were refused"
            return
        if version != self.version:
            self.version, self.asks = version, {}
        self.asks[name] = question

    def give_labels(self):
        version, (name, question) = self.random.choice([self.version] * 3 + ["v2"]), self._some_rubric()
        rater = f"rater-{self.random.randint(5, 6)}"
        rows = [
            {"id": e["id"], "output": e["output"], "rater": rater, "label": truth(version, question, e["id"])}
            for e in self.random.sample(runs(version), self.random.choice([15, 25]))
        ]
        file = save_sheet(f"labels-{next(self.numbers)}.csv", rows)
        # A statement of sampling replaces earlier labels, so only the first are given with one.
        given = ["--labels", file, *["--sampling", "random"] * (not self.ever)]
        if not self.judge("score", "eval", "--rubric", rubric(name, question), *given).exit_code:
            self._accept(version, question, [each["id"] for each in rows])
            self.files.append(file)

    def give_labels_again(self):
        """Under whichever rubric, even one that asks something else."""
        if self.files:
            name, question = self._some_rubric()
            self.judge("score", "eval", "--rubric", rubric(name, question), "--labels", self.files[-1])

    def draw(self):
        (name, question), sheet = self._some_rubric(), f"sheet-{next(self.numbers)}.csv"
        if not self.judge("label", "eval", "--rubric", name, "-n", 12, "--export", sheet).exit_code:
            rows = [e | {"label": truth(self.version, question, e["id"])} for e in read_sheet(sheet)]
            self.sheets.append((save_sheet(sheet, rows), self.version, question))
            if self.random.random() < 0.7:
                self.import_sheet(self.sheets[-1])

    def begin_draw(self):
        """One label comes back, and it is a pass if the sheet has any."""
        (name, question), sheet = self._some_rubric(), f"sheet-{next(self.numbers)}.csv"
        if not self.judge("label", "eval", "--rubric", name, "-n", 12, "--export", sheet).exit_code:
            rows = [e | {"label": truth(self.version, question, e["id"])} for e in read_sheet(sheet)]
            one = max(rows, key=lambda each: each["label"])
            self.import_sheet((save_sheet(sheet, [one]), self.version, question))

    def import_sheet(self, chosen=None):
        if self.sheets:
            sheet, version, question = chosen or self.random.choice(self.sheets)
            rater = f"rater-{self.random.randint(1, 2)}"
            if not self.judge("label", "eval", "--import", sheet, "--rater", rater).exit_code:
                self._accept(version, question, [each["id"] for each in read_sheet(sheet)])

    def calibrate(self):
        name, question = self._some_rubric()
        assert self.judge("calibrate", "eval", "--rubric", rubric(name, question)).exit_code in (0, 2)

    def merge(self):
        if (log := Path("eval/labels.jsonl")).exists():
            lines = log.read_text().splitlines(keepends=True)
            log.write_text("".join(self.random.sample(lines + lines[:3], len(lines) + len(lines[:3]))))

    def check_labels(self):
        source = open_results("eval")[0]
        for asked in questions(source):
            question = self.asks[asked.name]
            assert all(each.label == truth(self.version, question, each.id) for each in asked.labels)
            assert {(question, each.id) for each in asked.labels} == {
                each for each in self.counting if each[0] == question
            }
        lines = [
            line for path in Path("eval").glob("*labels.jsonl") for line in path.read_text().splitlines()
        ]
        assert self.ever <= {(row["id"], row["label"]) for row in map(json.loads, lines)}

    def check_gates(self):
        name, question = self._some_rubric()
        metric = self.random.choice([name, f"{name}.corrected", "pass_rate"])
        gate = {"metric": metric} | self.random.choice([{"min": 0.7}, {"max_drop": 0.3}])
        Path("policy.yaml").write_text(json.dumps({"gates": [gate]}))
        code = self.judge("gate", "policy.yaml", "eval", "--baseline", f"before-{name}-{question}").exit_code
        assert code in (0, 1, 3)
        if (self.version, question) != GOOD and any(each == question for each, _ in self.counting):
            assert code != 0, f"{gate} passed against the labels"
            self.stops += 1
        self.passes += code == 0


@pytest.fixture
def team(judge, few_trials):
    """For each rubric, a calibration that trusts the judge, and a baseline that people passed."""
    checked = [
        {"id": f"c{at}", "input": f"Question {at}?", "output": f"Answer {at} of v0", "judge": at % 2}
        | {"human": at % 2}
        for at in range(100)
    ]
    for name in "ab":
        for question in CONSTRUCTS:
            file, trusted = rubric(name, question), f"trusted-{name}-{question}"
            assert jw.calibrate(checked, rubric=file, out=trusted).verdict == "trusted"
            before = [each | {"human": each["judge"]} for each in runs("v0")]
            jw.score(before, rubric=file, calibration=trusted, out=f"before-{name}-{question}")
    return lambda seed: Team(judge, seed)


def test_a_draw_that_is_begun_after_other_labels(team):
    own = team(3)
    own.score("v2")
    while not own.counting:
        own.give_labels()
    for command in (own.begin_draw, own.merge, own.give_labels_again, own.begin_draw):
        command()
        own.check_labels()
        for _ in range(3):
            own.check_gates()
    assert own.stops == 12


@pytest.mark.parametrize("seeds", [range(10, 13), range(14, 17)])
def test_any_sequence_of_commands(team, seeds):
    passes = stops = 0
    for seed in seeds:
        own = team(seed)
        own.score("v1")
        commands = [own.score] * 3 + [own.give_labels, own.give_labels_again, own.draw]
        for _ in range(20):
            own.random.choice([*commands, own.import_sheet, own.calibrate, own.merge])()
            own.check_labels()
            own.check_gates()
        passes, stops = passes + own.passes, stops + own.stops
        for each in (Path("eval"), *Path().glob("sheet-*")):
            each.rename(f"{seed}-{each}")
    assert min(passes, stops) > 0, "the sequences never tried the gates"
