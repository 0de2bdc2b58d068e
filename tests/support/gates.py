"""Small results, and a gate's outcome on them."""

from datetime import date

import judge_workbench as jw
from judge_workbench.decision.gates.decide import apply_policy
from judge_workbench.decision.policy import read_policy

TODAY = date(2030, 1, 15)


def outcomes(passed, failed=0, unscored=0, prefix="r", **columns):
    """Runs that are each a task of their own."""
    values = [True] * passed + [False] * failed + [None] * unscored
    return [
        {"id": f"{prefix}{at}", "output": "done", "success": each, **columns}
        for at, each in enumerate(values)
    ]


def trials(*tasks, **columns):
    """A task is a text such as "110-", with a dash for a trial that has no outcome."""
    return [
        {"id": f"{task}-{at}", "task": f"t{task}", "trial": at, "output": "done", **columns}
        | ({} if each == "-" else {"success": each == "1"})
        for task, own in enumerate(tasks)
        for at, each in enumerate(own)
    ]


def scored(runs, **options):
    return (runs if isinstance(runs, jw.ScoreResult) else jw.score(runs, **options))._scored


def decided(runs, baseline=None, today=TODAY, defaults=None, **gate):
    """The one gate of a policy, which is on `success` unless it says otherwise."""
    policy = read_policy({"defaults": defaults or {}, "gates": [{"metric": "success", **gate}]})
    outcome = apply_policy(policy, scored(runs), baseline and scored(baseline), today).to_dict()
    (found,) = outcome["gates"]
    assert outcome["status"] == (found["status"] if found["hard"] else "pass")
    return found


def status(runs, baseline=None, **gate):
    return decided(runs, baseline, **gate)["status"]


def obstacles(found):
    return [each["kind"] for each in found["obstacles"]]
