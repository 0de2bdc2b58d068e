"""Add a result's failures to the corpus. It only grows: of what it held, just an entry's state changes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import takewhile
from typing import Any

from judge_workbench.decision import suites
from judge_workbench.decision.failures.findings import FAILURES, Findings, findings_of
from judge_workbench.records import Judgement, Run, digest
from judge_workbench.records.run import field_key
from judge_workbench.records.transcript import steps_of
from judge_workbench.scoring.provenance import provenance
from judge_workbench.scoring.scored import Scored
from judge_workbench.store.redaction import Redaction, hashed

COLUMN = "failure"
"""In an exported set, the key of a run's entry."""


def opening(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The messages that come before the agent first acts."""
    return list(takewhile(lambda message: not steps_of([message])[0].by_agent, messages))


def question_of(run: Run) -> str | None:
    """A hash of what was asked. The system prompt is left out, as it changes with the system."""
    asked = run.input or "".join(each.body for each in steps_of(opening(run.messages or [])) if each.by_user)
    return digest(asked, 16) if asked else None


def by_entry(runs: Sequence[Run], entries: Sequence[dict[str, Any]]) -> dict[str, list[int]]:
    """The places of the runs by key: that of their task, or else of their question and id.

    A question that one run and one entry have joins them whatever their ids.
    """
    keys = {each["key"] for each in entries}
    questions = [None if run.task is not None else question_of(run) for run in runs]
    asked, holders = Counter(questions), defaultdict(list)
    for each in entries:
        holders[str(each.get("question"))].append(each["key"])
    groups = defaultdict(list)
    for at, (run, question) in enumerate(zip(runs, questions, strict=True)):
        key = digest([run.task] if run.task is not None else [question, run.id], 12)
        if isinstance(named := run.metadata.get(COLUMN), str) and named in keys:
            key = named
        elif key not in keys and question and asked[question] == len(holders[question]) == 1:
            key = holders[question][0]
        groups[key].append(at)
    return groups


# Lists of what may stay without text, so that a field which is added later is left out.
_RUN_WITHOUT_TEXT = ("id", "trial", "success", "abstained", "latency_s", "cost_usd")
_VERDICT_WITHOUT_TEXT = ("status", "verdict", "probability", "wrong_steps", "first_wrong_step")


class Evidence:
    def __init__(self, scored: Scored, findings: Findings, with_text: bool) -> None:
        self.scored, self.findings, self.with_text = scored, findings, with_text
        self.labels: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for rubric, evidence in scored.evidence.items():
            for each in evidence.labels:
                said = {"rubric": rubric, "rater": each.rater, "label": each.label, "source": each.source}
                more = {"unit": each.unit, "adjudicated": each.adjudicated}
                self.labels[each.id].append(said | {key: value for key, value in more.items() if value})

    def of(self, at: int) -> dict[str, Any]:
        run = self.scored.runs[at]
        whole = as_stored(run)
        return {
            "digest": digest(whole, 16),
            "findings": list(map(self._shown, self.findings.found[at])),
            "verdicts": [
                {"rubric": each.name, "judge": said.judge.name} | self._verdict(said.judgements[run.id])
                for each in self.scored.results.assessments
                for said in each.verdicts
            ],
            "labels": list(map(self._shown, self.labels[run.id])),
            "run": whole if self.with_text else only(whole, _RUN_WITHOUT_TEXT),
        }

    def _verdict(self, judgement: Judgement) -> dict[str, Any]:
        return judgement.to_dict() if self.with_text else only(judgement.to_dict(), _VERDICT_WITHOUT_TEXT)

    def _shown(self, row: dict[str, Any]) -> dict[str, Any]:
        if self.with_text:
            return row
        # A unit is a number, or else it may be the claim itself.
        unit = {"unit": hashed(row["unit"])} if not row.get("unit", "0").isdecimal() else {}
        return {key: each for key, each in row.items() if key != "why"} | unit


def as_stored(run: Run) -> dict[str, Any]:
    """The run in strict JSON, which has no NaN."""
    found: dict[str, Any] = json.loads(json.dumps(run.to_dict(), default=str), parse_constant=lambda _: None)
    return found


def only(data: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: data[key] for key in keys if key in data}


Entry = dict[str, Any]

CHANGES = (
    "new",
    "failed_again",
    "failed_after_closing",
    "disputed_again",
    "passes_now",
    "not_rechecked",
    "reassessed",
)


def new_corpus(with_text: bool) -> dict[str, Any]:
    return {"format": 1, "text": with_text, "review_guide": GUIDE, "failures": [], "collections": []}


@dataclass
class Collection:
    """One pass over a result."""

    corpus: dict[str, Any]
    findings: Findings
    evidence: Evidence
    id: str
    date: str
    groups: dict[str, list[int]]
    order: dict[str, int]
    """By collection, when its runs were first seen. Old runs that come again say nothing of today."""
    changes: dict[str, list[str]] = field(default_factory=lambda: {each: [] for each in CHANGES})

    def take(self, key: str, entry: Entry | None) -> None:
        places = self.groups[key]
        faulty = [at for at in places if at in self.findings.found]
        if entry is None:
            if not faulty:
                return
            entry = self._new_entry(key, faulty[0])
            self.corpus["failures"].append(entry)
        self._note(entry, places, faulty)
        kept = {each["digest"]: each for each in entry["runs"]}
        for run in map(self.evidence.of, faulty):
            if run["digest"] in kept:
                _merge(kept[run["digest"]], run)
            else:
                entry["runs"].append({"collection": self.id, **run})

    def _new_entry(self, key: str, at: int) -> Entry:
        run = self.evidence.scored.runs[at]
        name = {"id": run.id, "question": question_of(run)} if run.task is None else {"task": run.task}
        return {
            "key": key,
            **name,
            "state": "",
            "review": dict.fromkeys(GUIDE),
            "history": [],
            "runs": [],
        }

    def _note(self, entry: Entry, places: Sequence[int], faulty: Sequence[int]) -> None:
        history, now = entry["history"], self.order[self.id]
        last = self.order.get(history[-1]["collection"], -1) if history else -1
        event = {"collection": self.id, "date": self.date, **self._state(entry, places, faulty)}
        state = event["state"]
        if now < last or (state == entry["state"] and (now == last or not faulty)):
            return
        change = {"passes": "passes_now", "not rechecked": "not_rechecked"}.get(state, f"{state}_again")
        if not history:
            change = "new"
        elif now == last:
            event["same_runs"], change = True, "reassessed"
        elif state == "failed" and (ending := resolution(entry)):
            event["after_closing_as"] = ending
            change = change if ending in ("accepted", *DISMISSED) else "failed_after_closing"
        self.changes[change].append(entry["key"])
        history.append(event)
        entry["state"] = state

    def _state(self, entry: Entry, places: Sequence[int], faulty: Sequence[int]) -> dict[str, Any]:
        failed = sum(any(each["kind"] in FAILURES for each in self.findings.found[at]) for at in faulty)
        counts = {"runs": len(places), "failed": failed}
        if faulty:
            return {"state": "failed" if failed else "disputed", **counts}
        earlier = {(each["kind"], each["on"]) for run in entry["runs"] for each in run["findings"]}
        at_stake = {each for each in earlier if each[0] in FAILURES} or earlier
        unchecked = sorted(
            ": ".join(each) for each in at_stake if self.findings.decided[each].isdisjoint(places)
        )
        unchecked += ["its unscored runs"] * (not self.findings.unscored.isdisjoint(places))
        if unchecked:
            return {"state": "not rechecked", **counts, "unchecked": unchecked}
        return {"state": "passes", **counts}


def collect(corpus: dict[str, Any], scored: Scored, today: date) -> Collection:
    """Changes `corpus` in place."""
    findings, origin, collections = findings_of(scored), provenance(scored).to_dict(), corpus["collections"]
    name = digest(origin, 12)
    if name not in {each["id"] for each in collections}:
        about = {"id": name, "date": today.isoformat(), "runs_hash": scored.results.hash}
        collections.append(about | {"provenance": origin})
    first: dict[str, int] = {}
    order = {each["id"]: first.setdefault(each["runs_hash"], at) for at, each in enumerate(collections)}
    evidence, groups = Evidence(scored, findings, corpus["text"]), by_entry(scored.runs, corpus["failures"])
    collection = Collection(corpus, findings, evidence, name, today.isoformat(), groups, order)
    entries = {each["key"]: each for each in corpus["failures"]}
    for key in groups:
        collection.take(key, entries.get(key))
    if not corpus["text"]:
        _rename(corpus, Redaction(scored.runs))
    return collection


def _rename(corpus: dict[str, Any], redaction: Redaction) -> None:
    """Some tools name a task or a run by its question. Reviews are people's own, and stay as they are."""
    corpus["collections"] = redaction(corpus["collections"])
    for entry in corpus["failures"]:
        for named in (entry, *(each["run"] for each in entry["runs"])):
            named |= {key: redaction.name(str(named[key])) for key in ("id", "task") if key in named}


def _merge(kept: dict[str, Any], run: dict[str, Any]) -> None:
    """A run that is there already gains what has been said of it since."""
    for part in ("findings", "verdicts", "labels"):
        kept[part] += [each for each in run[part] if each not in kept[part]]


def overview(collection: Collection) -> dict[str, Any]:
    """What these results showed and what the corpus now holds, without any run text."""
    found, entries = collection.findings.found, collection.corpus["failures"]
    failed = {at for at, own in found.items() if any(each["kind"] in FAILURES for each in own)}
    causes = Counter(pair for own in found.values() for pair in {(e["kind"], e["on"]): 0 for e in own})
    names = {each["key"]: str(each.get("task", each.get("id"))) for each in entries}
    return {
        "runs": {
            "all": len(collection.evidence.scored.runs),
            "failed": len(failed),
            "only_disputed": len(found) - len(failed),
            "unscored": len(collection.findings.unscored - found.keys()),
        },
        "criteria": sum(map(bool, collection.findings.decided.values())),
        "causes": [{"kind": kind, "on": on, "runs": runs} for (kind, on), runs in causes.most_common()],
        "changes": {
            change: [{"key": key, "name": names[key]} for key in keys]
            for change, keys in collection.changes.items()
        },
        "entries": {
            "all": len(entries),
            "open": sum(resolution(each) is None for each in entries),
            "not_in_these_results": sum(each["key"] not in collection.groups for each in entries),
            "by_state": dict(Counter(each["state"] for each in entries)),
        },
    }


GUIDE = {
    "severity": "critical, major, minor or note",
    "severity_reason": "why it is that bad",
    "action_taken": "what was done",
    "suspected_cause": "a guess",
    "proven_cause": "a cause that was shown, and how",
    "guarding_test": "the test that would catch it now",
    "owner": "who answers for it",
    "resolution": "how it ended: fixed, accepted, not-a-failure or duplicate. Empty while it is open",
}
ENDINGS = ("fixed", "accepted", "not-a-failure", "duplicate")
DISMISSED = ("not-a-failure", "duplicate")


def resolution(entry: dict[str, Any]) -> str | None:
    review = entry.get("review")
    written = review.get("resolution") if isinstance(review, dict) else None
    ending = "-".join(str(written or "").casefold().replace("_", " ").split())
    return None if ending in ("", "open") else ending


_GIVEN = ("task", "input", "contexts", "reference", "tools", "expected_calls", "relevant", "checks")
_PARTS = {
    "citations": ("expected",),
    "safety": ("adversarial", "necessary", "group", "baseline_harm"),
    "agents": ("references", "simultaneous"),
}


def regression_cases(entries: list[tuple[dict[str, Any], list[dict[str, Any]]]]) -> Iterator[dict[str, Any]]:
    """From each entry with its runs. Trials that were given the same make one case."""
    for entry, runs in entries:
        for number, run in enumerate({_identity(each): each for each in runs}.values(), start=1):
            own = {
                name: value
                for name, value in run.get("metadata", {}).items()
                if field_key(name) not in (suites.COLUMN, COLUMN)
            }
            marks = {suites.COLUMN: "regression", COLUMN: entry["key"]}
            case = _case(run)
            # With no task and no question, only its id says what to run again.
            is_bare = number == 1 and not case.keys() & {"task", "input", "messages"}
            name = run["id"] if is_bare else f"{entry['key']}-{number}"
            yield {"id": name, **marks, **case} | ({"metadata": own} if own else {})


def is_dismissed(entry: dict[str, Any]) -> bool:
    return resolution(entry) in DISMISSED


def _identity(run: dict[str, Any]) -> str:
    """The user's own columns often hold a time or a trace id, and count only if the question is in them."""
    case = _case(run)
    return digest(case if case.keys() & {"input", "messages"} else [case, run.get("metadata")])


def _case(run: dict[str, Any]) -> dict[str, Any]:
    case = {name: run[name] for name in _GIVEN if name in run}
    parts = {name: only(run.get(name, {}), keys) for name, keys in _PARTS.items()}
    parts["safety"] |= (
        {"rating": kept}
        if (kept := only(run.get("safety", {}).get("rating", {}), ("reference", "scale")))
        else {}
    )
    # Checkpoints can't be read without those that were passed, which only the new run can say.
    required = run.get("progress", {}).get("checkpoints", {}).get("required")
    more = {"messages": opening(run.get("messages", [])), "required_checkpoints": required, **parts}
    return case | {name: value for name, value in more.items() if value}
