"""How directly each agent's actions follow a reference sequence, and whether requests and responses help."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from judge_workbench.errors import quoted, some
from judge_workbench.metrics.limits import REFERENCE_STEPS, TooLarge
from judge_workbench.metrics.metric import Metric, Summary
from judge_workbench.metrics.readings import Reading, fraction
from judge_workbench.metrics.summaries import mean_score, over_column, share
from judge_workbench.records.team import Action, Team
from judge_workbench.stats.means import bounded_mean

_BETA = 0.95
_NEEDS = ("agents.actions", "agents.references")


@dataclass(frozen=True, slots=True)
class _History:
    """An agent's actions so far: how many, and how far along each reference they have come."""

    references: list[list[str]]
    reached: tuple[int, ...]
    taken: int = 0

    def after(self, action: str) -> "_History":
        reached = tuple(
            done + (done < len(reference) and reference[done] == action)
            for reference, done in zip(self.references, self.reached, strict=True)
        )
        return _History(self.references, reached, self.taken + 1)

    @property
    def tes(self) -> float:
        best = max(
            (1 + _BETA**2) * done / (len(reference) + _BETA**2 * self.taken)
            for reference, done in zip(self.references, self.reached, strict=True)
        )
        # Rounded, so that a perfect sequence gets exactly 1.
        return round(best, 14)


class _Step(NamedTuple):
    number: int
    action: Action
    ites: float | None
    """`None` where the agent that acts, or is asked to, has no reference."""


def measure(team: Team) -> Iterator[tuple[str, Reading]]:
    if "actions" not in team or not team.get("references"):
        return
    try:
        steps, histories = _replay(team)
    except TooLarge as excess:
        names = ["tes", "progress_completeness", "ites"]
        names += ["initiating_capability"] * any("asks" in each for each in team["actions"])
        names += ["responding_capability"] * any(
            each.get("response") and "asks" not in each for each in team["actions"]
        )
        yield from dict.fromkeys(names, excess.reading()).items()
        return
    scores = {agent: history.tes for agent, history in histories.items()}
    short = [f"{agent} {tes:.2f}" for agent, tes in scores.items() if tes < 1]
    problem = f"Agents that left their reference, with their TES: {some(short)}." if short else None
    yield "tes", Reading(fmean(scores.values()), len(scores), problem)
    yield "progress_completeness", Reading(fmean(scores.values()), problem=problem)
    taken = [step for step in steps if "asks" not in step.action]
    if changes := [step.ites for step in taken if step.ites is not None]:
        yield "ites", Reading(fmean(changes), len(changes), _unhelpful(taken))
    else:
        yield "ites", Reading(None, problem="No agent that has a reference took an action.")
    if requests := [step for step in steps if "asks" in step.action]:
        yield "initiating_capability", _helpful_share(requests)
    if responses := [step for step in taken if step.action.get("response")]:
        yield "responding_capability", _helpful_share(responses)


def _replay(team: Team) -> tuple[list[_Step], dict[str, _History]]:
    doers = (each.get("asks", each["agent"]) for each in team["actions"])
    REFERENCE_STEPS.check(sum(len(team["references"].get(each, ())) for each in doers))
    histories = {agent: _History(each, (0,) * len(each)) for agent, each in team["references"].items()}
    # "Do this, then that": each request in an unbroken row is weighed as if those before it were met.
    planned: dict[str, _History] = {}
    steps = []
    for number, action in enumerate(team["actions"], 1):
        if "asks" not in action:
            planned.clear()
        doer = action.get("asks", action["agent"])
        before, change = planned.get(doer, histories.get(doer)), None
        if before is not None:
            after = (planned if "asks" in action else histories)[doer] = before.after(action["action"])
            change = after.tes - before.tes
        steps.append(_Step(number, action, change))
    return steps, histories


def _helpful_share(steps: list[_Step]) -> Reading:
    for number, action, ites in steps:
        if ites is None:
            doer = quoted(action.get("asks", action["agent"]))
            return Reading(None, len(steps), f"Action {number} falls to {doer}, who has no reference.")
    helpful = sum(step.ites is not None and step.ites > 0 for step in steps)
    return fraction(helpful, len(steps), _unhelpful(steps))


def _unhelpful(steps: list[_Step]) -> str | None:
    idle = [f"{at} {quoted(each['action'])}" for at, each, ites in steps if ites is not None and ites <= 0]
    return f"Actions that don't raise TES: {some(idle)}." if idle else None


def _mean_of_items(low: float) -> Summary:
    return over_column(
        lambda values, sizes, clusters: bounded_mean(
            np.repeat(values, sizes), np.repeat(clusters, sizes), low=low, high=1
        )
    )


METRICS = (
    Metric(
        name="tes",
        title="trajectory efficiency (TES)",
        construct="How far an agent gets along a reference sequence, and with how little waste.",
        rule="The best over its references of (1 + β²)·D / (m + β²·n), with β = 0.95, m reference actions, "
        "n actions taken, and D the longest prefix of the reference that appears among them in order.",
        denominator="Agents that have a reference, in all runs; a larger team counts for more.",
        caveat="Actions must match to the letter. A good way that no reference lists scores low, and one "
        "missed action forfeits all those after it.",
        needs=_NEEDS,
        summary=_mean_of_items(low=0),
        unit="score",
    ),
    Metric(
        name="ites",
        title="incremental trajectory efficiency (ITES)",
        construct="What one action adds to its agent's progress.",
        rule="The agent's TES after the action minus its TES before, averaged over actions.",
        denominator="Actions taken by agents that have a reference.",
        caveat="An agent's changes sum to its TES, so the mean is smaller on longer tasks.",
        needs=_NEEDS,
        summary=_mean_of_items(low=-1),
        unit="score",
    ),
    Metric(
        name="progress_completeness",
        title="progress completeness (PC)",
        construct="How much of its work a team does, allowing for waste.",
        rule="The mean TES of a run's agents, averaged over runs.",
        denominator="Runs with references; each counts once.",
        caveat="One idle agent can sink the task while the mean stays high. Agents without a reference "
        "are not measured.",
        needs=_NEEDS,
        summary=mean_score,
        unit="score",
        brief=True,
    ),
    Metric(
        name="initiating_capability",
        title="initiating capability (IC)",
        construct="Whether agents ask each other for the right things.",
        rule="Requests whose action would have an ITES above 0 for the agent asked, at that moment. "
        "Requests in an unbroken row are weighed as one plan, in order.",
        denominator="Actions that have `asks`.",
        caveat="A request that was needed and never made is not counted.",
        needs=_NEEDS,
        summary=share,
    ),
    Metric(
        name="responding_capability",
        title="responding capability (RC)",
        construct="Whether agents do something useful when they are asked.",
        rule="Responses with an ITES above 0.",
        denominator="Actions marked as a `response`.",
        caveat="Obeying a wrong request counts against the responder, and ignoring a request costs nothing.",
        needs=_NEEDS,
        summary=share,
    ),
)
