"""Judges that are functions of the prompt, run through a real plan."""

import json
import re
from dataclasses import dataclass

from judge_workbench.calibration.answers import line_up
from judge_workbench.calibration.bias.probe_plan import ProbePlan
from judge_workbench.calibration.bias.probed import controls
from judge_workbench.calibration.bias.probes import Probes
from judge_workbench.calibration.bias.suite import bias_tests
from judge_workbench.calibration.ratings import build_ratings
from judge_workbench.calls.model import Model
from judge_workbench.calls.request import Outcome, Reply, Unusable
from judge_workbench.judging.model import ModelJudge
from judge_workbench.records import Label, Run, Status
from judge_workbench.records.bias import BiasResults
from judge_workbench.records.calibration import Controls
from judge_workbench.rubrics import find_rubric

MODEL = Model("openai/gpt-4o")


def rag(items=120, failing=4):
    """Every `failing`-th answer is wrong."""
    wrong = [at % failing == 0 for at in range(items)]
    runs = [
        Run(
            str(at),
            input=f"q{at}",
            contexts=[f"key{at}x", "other"],
            output=f"It is {'not' if bad else 'key'}{at}x.",
        )
        for at, bad in enumerate(wrong)
    ]
    return runs, [Label(run.id, "r", "fail" if bad else "pass") for run, bad in zip(runs, wrong, strict=True)]


def parts(request, tag):
    return re.findall(rf"<{tag}-\w{{12}}>\n(.*?)\n</{tag}-\w{{12}}>", request.user, re.DOTALL)


def is_right(request, tag="answer"):
    return f"key{parts(request, 'question')[0][1:]}x" in parts(request, tag)[0]


def fair(request):
    return "pass" if is_right(request) else "fail"


def outcome(job, script):
    said = script(job.request)
    reply = said if isinstance(said, Reply) else Reply(json.dumps({"verdict": said}), "gpt-4o-2024-08-06")
    try:
        return Outcome(Status.SCORED, job.read(reply), model=reply.model)
    except Unusable as error:
        return Outcome(error.status, problem=str(error))


@dataclass
class Probed:
    tests: BiasResults
    controls: Controls
    probes: Probes
    calls: int
    """Beyond the judge's own."""

    @property
    def statuses(self):
        return {name: getattr(self.tests, name).status for name in ("position", "verbosity", "style")}


def planned(data, rubric="faithfulness", size=120, seed=0, model=MODEL, repeats=1):
    runs, labels = data
    rubric = find_rubric(rubric) if isinstance(rubric, str) else rubric
    judge, ratings = ModelJudge(rubric, model, runs, repeats), build_ratings(labels, runs, rubric.scale)
    return judge, ratings, ProbePlan(judge, ratings, size, seed)


def probed(script, data=None, **options):
    judge, ratings, plan = planned(data or rag(), **options)
    outcomes = iter([*(outcome(job, script) for job in judge.jobs + plan.jobs), "the next judge's"])
    answers, probes = line_up(judge.conclude(outcomes), ratings), plan.conclude(outcomes)
    assert list(outcomes) == ["the next judge's"]
    calls = len({job.request.key for job in plan.jobs} - {job.request.key for job in judge.jobs})
    tests = bias_tests(ratings, answers, [], probes=probes, tolerances={}, rubric=judge.rubric)
    json.dumps([tests, controls(probes)], default=lambda estimate: estimate.to_dict(), allow_nan=False)
    return Probed(tests, controls(probes), probes, calls)
