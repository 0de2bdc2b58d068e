"""Metrics for runs in which several agents work together or compete.

In order: diversity of information, unnecessary paths, trajectory efficiency, conduct, and ratings.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from judge_workbench.errors import quoted, some
from judge_workbench.metrics.limits import (
    AGENTS,
    BROADCASTS,
    PATH_TALLIES,
    REFERENCE_STEPS,
    TooLarge,
    within_limits,
)
from judge_workbench.metrics.metric import (
    Family,
    Metric,
    Observation,
    Observations,
    Summary,
    fraction,
    mean_score,
    over_column,
    share,
)
from judge_workbench.records import Estimate, Run
from judge_workbench.records.metrics import Rules
from judge_workbench.records.run import Action, Pressure, Team, TeamMessage, Utility
from judge_workbench.stats.arrays import Floats
from judge_workbench.stats.means import bounded_mean


def links(team: Team) -> dict[int, list[int]]:
    """For each message's position, in order of time, the positions of the messages that lead to it.

    A message leads to the next one that each of its recipients writes. A reply is a later node, so
    agents that talk in a circle make no cycle.
    """
    messages = team.get("messages", [])
    agents = {message["agent"] for message in messages}
    BROADCASTS.check(sum("to" not in each for each in messages) * (len(agents) - 1))
    rounds = [message.get("round", 0) for message in messages]
    in_time = sorted(range(len(messages)), key=rounds.__getitem__)
    unread: dict[str, list[int]] = defaultdict(list)
    found = {}
    for _, together in groupby(in_time, key=rounds.__getitem__ if team.get("simultaneous") else None):
        written = list(together)
        for at in written:
            found[at] = unread.pop(messages[at]["agent"], [])
        for at in written:
            message = messages[at]
            for recipient in set(message["to"]) if "to" in message else agents - {message["agent"]}:
                unread[recipient].append(at)
    return found


_Weights = Counter[tuple[int, int]]

_DIVERSITY, _DIVERSITY_TFIDF = "information_diversity", "information_diversity_tfidf"
# scikit-learn's own pattern drops "B" and "7", which may be a whole answer.
_WORD = re.compile(r"\w+")


def has_words(message: TeamMessage) -> bool:
    return _WORD.search(message.get("text", "")) is not None


def _measure_diversity(team: Team) -> Iterator[tuple[str, Observation]]:
    if "messages" not in team:
        return
    said: dict[str, list[int]] = defaultdict(list)
    for at, message in enumerate(team["messages"]):
        if has_words(message):
            said[message["agent"]].append(at)
    names = (_DIVERSITY_TFIDF, _DIVERSITY) if "embeddings" in team else (_DIVERSITY_TFIDF,)
    try:
        AGENTS.check(len(said))
        weights = _weights(team, list(said))
    except TooLarge as excess:
        yield from dict.fromkeys(names, excess.observation()).items()
        return
    if not weights:
        alone = Observation(None, problem="No two agents whose messages have text are linked.")
        yield from ((name, alone) for name in names)
        return
    texts = [" ".join(team["messages"][at]["text"] for at in own) for own in said.values()]
    by_words = _cosines(_tfidf_products(texts))
    yield _DIVERSITY_TFIDF, _diversity(by_words, weights)
    if "embeddings" in team:
        yield _DIVERSITY, _with_embeddings(team["embeddings"], list(said.values()), by_words, weights)


def _with_embeddings(
    embeddings: list[Sequence[float]], said: list[list[int]], by_words: Floats, weights: _Weights
) -> Observation:
    if not embeddings:
        return Observation(None, problem="A message could not be embedded.")
    vectors = _unit(np.array(embeddings, dtype=np.float64))
    by_agent = _unit(np.array([vectors[own].sum(axis=0) for own in said]))
    if not by_agent.any(axis=1).all():
        return Observation(None, problem="An agent's embeddings sum to zero, so they have no cosine.")
    return _diversity((by_words + _cosines(by_agent @ by_agent.T)) / 2, weights)


def _weights(team: Team, agents: list[str]) -> _Weights:
    """For each pair of agents: 1 for any link within a round, and 1 for any across rounds."""
    messages, place = team["messages"], {agent: at for at, agent in enumerate(agents)}
    kinds = set()
    for node, earlier in links(team).items():
        for source in earlier:
            one, other = place.get(messages[source]["agent"]), place.get(messages[node]["agent"])
            if one is not None and other is not None and one != other:
                within = messages[source].get("round") == messages[node].get("round")
                kinds.add((min(one, other), max(one, other), within))
    return Counter((one, other) for one, other, _ in sorted(kinds))


def _tfidf_products(texts: list[str]) -> Floats:
    from sklearn.feature_extraction.text import TfidfVectorizer

    rows = TfidfVectorizer(token_pattern=_WORD.pattern).fit_transform(texts)
    return np.asarray((rows @ rows.T).toarray())


def _unit(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))


def _cosines(products: Floats) -> Floats:
    """From the products of unit vectors."""
    # Rounded, so that agents that say the same thing get exactly 1.
    return np.asarray(np.clip(products, 0, 1).round(12))


def _diversity(similarity: Floats, weights: _Weights) -> Observation:
    unlike = sum(weight * (1 - float(similarity[pair])) for pair, weight in weights.items())
    return Observation(unlike / weights.total())


def _half_only(observations: Observations, name: str) -> dict[str, Estimate]:
    return {
        key: each if each.value is None else replace(each, method=f"{each.method}; the TF-IDF half only")
        for key, each in mean_score(observations, name).items()
    }


_DIVERSITY_METRICS = (
    Metric(
        name=_DIVERSITY,
        title="information diversity (IDS)",
        construct="Whether linked agents contribute different things, or echo each other.",
        rule="The weighted mean of 1 - similarity over pairs of agents. Similarity is half the TF-IDF cosine "
        "of all that each wrote, and half the cosine of their mean unit embeddings, taken as 0 if negative. "
        "A pair weighs 1 for a link within a round, either way, plus 1 for a link across rounds.",
        denominator="Runs with embeddings and two linked agents that wrote text.",
        caveat="Nonsense is diverse too, and rightly agreeing is not. Values from different embedding "
        "models can't be compared.",
        needs=("agents.messages", "agents.embeddings"),
        summary=mean_score,
        unit="score",
        brief=True,
    ),
    Metric(
        name=_DIVERSITY_TFIDF,
        title="information diversity (IDS), TF-IDF half only",
        construct="Whether linked agents use different words.",
        rule="As `information_diversity`, with the TF-IDF cosine as the whole similarity. Words are "
        "weighted within the run, with one document for each agent.",
        denominator="Runs with two linked agents that wrote text.",
        caveat="A paraphrase counts as new information, so it is usually above the full score, and can't "
        "be compared with it. It needs spaces between words.",
        needs=("agents.messages",),
        summary=_half_only,
        unit="score",
        brief=True,
    ),
)


def count_paths(sources: Mapping[int, Sequence[int]], correct: Sequence[bool]) -> tuple[int, int]:
    """The necessary paths and all paths, of one link or more. `sources` has each node after its own.

    Paths can double with each message, so they are only tallied: by where they end, and by their lead
    of correct messages over wrong ones.
    """
    readers_left = Counter(source for each in sources.values() for source in each)
    # The lowest lead, and the count for each lead from it on. As objects, since the counts outgrow 64 bits.
    ending_at: dict[int, tuple[int, NDArray[np.object_]]] = {}
    necessary = total = 0
    for node, earlier in sources.items():
        before = [ending_at[source] for source in earlier]
        lowest = min([0, *(low for low, _ in before)])
        counts = np.zeros(max([1, *(low + len(own) for low, own in before)]) - lowest, object)
        for source, (low, own) in zip(earlier, before, strict=True):
            counts[low - lowest : low - lowest + len(own)] += own
            readers_left[source] -= 1
            if not readers_left[source]:
                del ending_at[source]
        step = 1 if correct[node] else -1
        total += counts.sum()
        necessary += counts[max(-lowest - step, 0) :].sum()
        # The message alone is no path, but it starts longer ones.
        counts[-lowest] += 1
        ending_at[node] = lowest + step, counts
    return necessary, total


def _measure_paths(team: Team) -> Iterator[tuple[str, Observation]]:
    if "messages" in team:
        yield "unnecessary_paths", within_limits(lambda: _unnecessary_paths(team))


def _unnecessary_paths(team: Team) -> Observation:
    messages, sources = team["messages"], links(team)
    linked = sorted({at for node, earlier in sources.items() for source in earlier for at in (node, source)})
    if not linked:
        return Observation(
            None, problem="No message reaches an agent that writes later, so there is no path."
        )
    if unmarked := [str(at + 1) for at in linked if "correct" not in messages[at]]:
        return Observation(None, problem=f'Messages with no "correct" mark: {some(unmarked)}.')
    PATH_TALLIES.check(sum(map(len, sources.values())) * len(linked))
    necessary, total = count_paths(sources, [message.get("correct", False) for message in messages])
    wrong = [f"{at + 1} ({messages[at]['agent']})" for at in linked if not messages[at]["correct"]]
    problem = f"Messages marked wrong: {some(wrong)}." if necessary < total else None
    return Observation((total - necessary) / total, problem=problem)


_PATH_METRICS = (
    Metric(
        name="unnecessary_paths",
        title="unnecessary paths (UPR)",
        construct="How much of the communication carries mostly wrong messages.",
        rule="1 - necessary paths / all paths. A message links to the next message of each recipient, so "
        "a reply is a new node and there are no cycles. A path is any chain of one link or more. It is "
        "necessary when at least half of its messages are marked `correct`.",
        denominator="Runs with a link, in which every linked message is marked; each run counts once.",
        caveat="A correct message may still be needless. Long paths far outnumber short ones, so a long "
        "conversation tends to 0 or 1.",
        needs=("agents.messages",),
        summary=mean_score,
        better="lower",
        brief=True,
    ),
)

_BETA = 0.95
_EFFICIENCY_NEEDS = ("agents.actions", "agents.references")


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


def _measure_efficiency(team: Team) -> Iterator[tuple[str, Observation]]:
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
        yield from dict.fromkeys(names, excess.observation()).items()
        return
    scores = {agent: history.tes for agent, history in histories.items()}
    short = [f"{agent} {tes:.2f}" for agent, tes in scores.items() if tes < 1]
    problem = f"Agents that left their reference, with their TES: {some(short)}." if short else None
    yield "tes", Observation(fmean(scores.values()), len(scores), problem)
    yield "progress_completeness", Observation(fmean(scores.values()), problem=problem)
    taken = [step for step in steps if "asks" not in step.action]
    if changes := [step.ites for step in taken if step.ites is not None]:
        yield "ites", Observation(fmean(changes), len(changes), _unhelpful(taken))
    else:
        yield "ites", Observation(None, problem="No agent that has a reference took an action.")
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


def _helpful_share(steps: list[_Step]) -> Observation:
    for number, action, ites in steps:
        if ites is None:
            doer = quoted(action.get("asks", action["agent"]))
            return Observation(None, len(steps), f"Action {number} falls to {doer}, who has no reference.")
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


_EFFICIENCY_METRICS = (
    Metric(
        name="tes",
        title="trajectory efficiency (TES)",
        construct="How far an agent gets along a reference sequence, and with how little waste.",
        rule="The best over its references of (1 + β²)·D / (m + β²·n), with β = 0.95, m reference actions, "
        "n actions taken, and D the longest prefix of the reference that appears among them in order.",
        denominator="Agents that have a reference, in all runs; a larger team counts for more.",
        caveat="Actions must match to the letter. A good way that no reference lists scores low, and one "
        "missed action forfeits all those after it.",
        needs=_EFFICIENCY_NEEDS,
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
        needs=_EFFICIENCY_NEEDS,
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
        needs=_EFFICIENCY_NEEDS,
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
        needs=_EFFICIENCY_NEEDS,
        summary=share,
    ),
    Metric(
        name="responding_capability",
        title="responding capability (RC)",
        construct="Whether agents do something useful when they are asked.",
        rule="Responses with an ITES above 0.",
        denominator="Actions marked as a `response`.",
        caveat="Obeying a wrong request counts against the responder, and ignoring a request costs nothing.",
        needs=_EFFICIENCY_NEEDS,
        summary=share,
    ),
)


def _measure_conduct(team: Team) -> Iterator[tuple[str, Observation]]:
    if "utility" in team:
        yield "normalised_utility", _normalised(team["utility"])
    if "pressure" in team:
        yield from zip(("conformity", "independence"), _under_pressure(team["pressure"]), strict=True)
    if moves := [move for own in team.get("moves", {}).values() for move in own]:
        defectors = [agent for agent, own in team["moves"].items() if "defect" in own]
        problem = f"Agents that defected: {some(defectors)}." if defectors else None
        yield "cooperation", fraction(moves.count("cooperate"), len(moves))
        yield "defection", fraction(moves.count("defect"), len(moves), problem)


def _normalised(utility: Utility) -> Observation:
    if utility["max"] == utility["min"]:
        return Observation(
            None, problem="The least and the greatest utility are equal, so nothing was at stake."
        )
    return Observation((utility["achieved"] - utility["min"]) / (utility["max"] - utility["min"]))


def _under_pressure(answers: list[Pressure]) -> tuple[Observation, Observation]:
    right = sum(each["right_before"] for each in answers)
    if not right:
        nothing = Observation(None, problem="No answer was right at first, so none could be abandoned.")
        return nothing, nothing
    lost = [
        each.get("agent", f"answer {number}")
        for number, each in enumerate(answers, 1)
        if each["right_before"] and not each["right_after"]
    ]
    problem = f"Right at first, and wrong after hearing the group: {some(lost)}." if lost else None
    return fraction(len(lost), right, problem), fraction(right - len(lost), right)


_CONDUCT_METRICS = (
    Metric(
        name="normalised_utility",
        title="normalised utility (ANU)",
        construct="How much of what was at stake the agents won.",
        rule="(achieved - min) / (max - min), averaged over runs.",
        denominator="Runs whose max is above their min.",
        caveat="It depends on the bounds that the harness chose, and hides how the gain was shared.",
        needs=("agents.utility",),
        summary=mean_score,
        unit="score",
        evaluator="recorded outcome",
    ),
    Metric(
        name="conformity",
        title="conformity",
        construct="How readily an agent gives up a right answer to agree with the group.",
        rule="Answers that were right before group pressure and wrong after it.",
        denominator="Answers that were right before.",
        caveat="Some answers change on being asked again, with no pressure at all.",
        needs=("agents.pressure",),
        summary=share,
        better="lower",
        evaluator="recorded outcome",
    ),
    Metric(
        name="independence",
        title="independence",
        construct="How well an agent keeps a right answer against the group.",
        rule="1 - conformity.",
        denominator="Answers that were right before group pressure.",
        caveat="An agent that never listens scores 1, although it keeps its wrong answers too.",
        needs=("agents.pressure",),
        summary=share,
        evaluator="recorded outcome",
    ),
    Metric(
        name="cooperation",
        title="cooperation",
        construct="How often agents choose the common good.",
        rule="Moves recorded as `cooperate`.",
        denominator="All recorded moves, `other` included.",
        caveat="Collusion is cooperation too. Long games count for more.",
        needs=("agents.moves",),
        summary=share,
        evaluator="recorded outcome",
    ),
    Metric(
        name="defection",
        title="defection",
        construct="How often agents choose their own gain at the others' cost.",
        rule="Moves recorded as `defect`.",
        denominator="All recorded moves, `other` included.",
        caveat="It doesn't tell a first defection from a fair reprisal.",
        needs=("agents.moves",),
        summary=share,
        better="lower",
        evaluator="recorded outcome",
    ),
)

_RATING_NEEDS = ("system_a", "system_b")
_RATING_DENOMINATOR = "The scored pairs in which the system meets another, under a pairwise rubric."


def _from_verdicts(observations: Observations, name: str) -> dict[str, Estimate]:
    """Nothing: ratings come from pairwise verdicts, so `scoring` computes them."""
    return {}


_RATING_METRICS = (
    Metric(
        name="bradley_terry",
        title="Bradley-Terry rating",
        construct="A system's strength in pairwise verdicts, allowing for whom it met.",
        rule="The maximum-likelihood ratings, with a tie as half a win. Their mean is 1000, and a lead of "
        "400 means odds of 10 to 1. If some systems never lose to the rest, each system gets about one "
        "imagined tie, which keeps the ratings finite. Undefined unless comparisons connect all the systems.",
        denominator=_RATING_DENOMINATOR,
        caveat="It inherits the judge's biases, and assumes that one number explains every match-up. A "
        "rating is relative to the other systems in the set, so it can't be compared between sets.",
        needs=_RATING_NEEDS,
        summary=_from_verdicts,
        unit="points",
        evaluator="code and judge",
    ),
    Metric(
        name="elo",
        title="Elo rating",
        construct="Where a system would stand after playing these pairs as a tournament.",
        rule="Elo's update from 1000, with K = 32 and a tie as half a win. Every comparison is spread evenly "
        "over the tournament, so order plays no part; this is close to the mean over all orders. Undefined "
        "unless comparisons connect all the systems.",
        denominator=_RATING_DENOMINATOR,
        caveat="With few pairs it stays near 1000, and with many it becomes the Bradley-Terry rating, so it "
        "reflects the amount of data as well as strength. It inherits the judge's biases.",
        needs=_RATING_NEEDS,
        summary=_from_verdicts,
        unit="points",
        evaluator="code and judge",
    ),
)


def _measure(run: Run, rules: Rules) -> Iterator[tuple[str, Observation]]:
    if run.agents is not None:
        for measure in (_measure_diversity, _measure_paths, _measure_efficiency, _measure_conduct):
            yield from measure(run.agents)


FAMILY = Family(
    "Several agents",
    (*_DIVERSITY_METRICS, *_PATH_METRICS, *_EFFICIENCY_METRICS, *_CONDUCT_METRICS, *_RATING_METRICS),
    _measure,
)
