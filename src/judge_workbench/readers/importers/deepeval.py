"""DeepEval's goldens, test cases and test runs, of one turn or many."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from judge_workbench.readers import cells
from judge_workbench.readers.importers.graded import (
    Graded,
    ToolScore,
    each_read,
    expected_call,
    judge_name,
    listed,
    pass_or_fail,
    rubric_name,
    tool_call,
    with_verdicts,
)
from judge_workbench.readers.importers.importer import Document, Importer, Item, Note, Problem
from judge_workbench.readers.importers.spans.span import utc_time
from judge_workbench.readers.sheet import wrong_format
from judge_workbench.readers.values import Object, as_amount, as_list, as_name, as_object, first, unpacked
from judge_workbench.records.scale import Definition, Direction, as_number

_CAPITAL = re.compile("(?<=[a-z])(?=[A-Z])")
_SOURCE = re.compile("^deepeval_source=.*?,deepeval_context=", re.DOTALL)
_LISTS = ("test_cases", "conversational_test_cases", "test_results")
_ONLY_ITS_OWN = {"tools_called", "expected_tools", "metrics_data", "source_file"}
_RENAMED = {
    "actual_output": "output",
    "expected_output": "reference",
    "expected_outcome": "reference",
    "token_cost": "cost_usd",
    "completion_time": "latency_s",
    "input_token_count": "usage.input_tokens",
    "output_token_count": "usage.output_tokens",
}
# These describe the evaluation and not the run, or are read in another form.
_NOT_METADATA = {
    *("run_duration", "evaluation_cost", "order", "index", "trace", "images_mapping", "conversational"),
    *("turns", "tools_called", "expected_tools", "metrics_data", "retrieval_context", "context"),
    *("additional_metadata", "custom_column_key_values"),
}
# Before 4.2 these scored the share of violations, and the threshold was the most allowed. Since, 1 is best.
_TURNED_ROUND = ("bias", "hallucination", "misuse", "toxicity")
_HIGHER = re.compile(
    r".+_(g|j)eval|.+_(conversational)?dag|.+_agent_judge|(?!noise).+_ragas|ragas"
    r"|(multimodal_|turn_)?(answer_relevancy|faithfulness|contextual_(precision|recall|relevancy))"
    r"|(conversation_|multi_modal_)?tool_correctness|(argument|json)_correctness|(exact|pattern)_match"
    r"|(mcp_)?task_completion|(multi-turn_)?mcp_use|(plan|role|topic)_adherence|(step|execution)_efficiency"
    r"|image_(coherence|editing|helpfulness|reference)|text_to_image|tool_(use|permission)|plan_quality"
    r"|conversation_completeness|turn_relevancy|knowledge_retention|goal_accuracy|prompt_alignment"
    r"|summarization|citation_faithfulness|agent_loop_detection|non-advice|pii_leakage|role_violation"
)
"""The other built-in metrics. Even in `PII Leakage` and `Role Violation`, 1 is best."""


def _snake_case(record: Any) -> Object:
    """DeepEval writes `actualOutput` in some files and `actual_output` in others."""
    return {_CAPITAL.sub("_", key).lower(): value for key, value in as_object(record).items()}


def _test_run(data: Any) -> Object | None:
    run = _snake_case(as_object(data).get("testRunData") or data)
    has_lists = any(isinstance(run.get(key), list) for key in _LISTS)
    return run if has_lists and run.keys() & {"metrics_scores", "confident_link", "run_duration"} else None


def _recognises(data: Any) -> bool:
    keys = _snake_case(data).keys()
    # Usual names such as `actual_output` are not enough: the table reader knows those.
    one_turn = {"input", "actual_output"} <= keys and bool(keys & _ONLY_ITS_OWN)
    many_turns = "turns" in keys and bool(keys & {"scenario", "chatbot_role", "metrics_data"})
    is_ours = bool(keys & {"output", "messages", "rater", "verdict"})
    return ((one_turn or many_turns) and not is_ours) or _test_run(data) is not None


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    runs: list[Graded] = []
    for place, data in documents:
        test_run, before = _test_run(data), len(runs)
        found = [Document(place, data)]
        if test_run is not None:
            cases = [case for key in _LISTS for case in as_list(test_run.get(key))]
            found = [Document(f"{place}, test case {number}", case) for number, case in enumerate(cases, 1)]
            if not found:
                yield Problem(place, "this DeepEval test run has no test cases. Run it again.")
        yield from each_read(found, lambda place, case: runs.append(_graded(place, _snake_case(case))))
        if test_run and (model := as_name(_snake_case(test_run.get("hyperparameters")).get("model"))):
            for run in runs[before:]:
                run.cells["system"] = model
    _name(runs)
    if any(score.value in ("pass", "fail") for run in runs for score in run.scores):
        yield Note(
            "DeepEval's verdicts are pass or fail at its thresholds. Its scores are in <rubric>_score."
        )
    numeric = (score.rubric for run in runs for score in run.scores if as_number(score.value) is not None)
    yield from (
        Definition(each, "higher", "0.0..1.0") for each in dict.fromkeys(numeric) if _HIGHER.fullmatch(each)
    )
    yield from with_verdicts(runs)


def _graded(place: str, given: Object) -> Graded:
    case = {key: value for key, value in given.items() if value is not None}
    if not case.keys() & {"input", "turns", "scenario"}:
        raise wrong_format("it has neither an input nor turns", "Give it one")
    run = {_RENAMED.get(key, key): value for key, value in case.items() if key not in _NOT_METADATA}
    turns = [_snake_case(turn) for turn in listed(case.get("turns"), "turns")]
    retrieved = [text for each in (case, *turns) for text in _passages(each.get("retrieval_context"))]
    ideal = _passages(case.get("context"))
    run |= {"contexts": retrieved or ideal or None, "ideal_contexts": ideal if retrieved and ideal else None}
    if not turns and "tools_called" in case:
        answer = {"role": "assistant", "content": run.get("output"), "tools_called": case["tools_called"]}
        turns = [{"role": "user", "content": case.get("input")}, answer]
    run["messages"] = [message for at, turn in enumerate(turns) for message in _messages(turn, at)] or None
    if not cells.is_gap(case.get("expected_tools", "")):
        run["expected_calls"] = [expected_call(*_call(c)) for c in _calls(case["expected_tools"])]
    extras = [
        unpacked(case.get(key)) for key in ("custom_column_key_values", "additional_metadata", "metadata")
    ]
    metadata = {name: value for each in extras for name, value in as_object(each).items()}
    metrics = [_snake_case(metric) for metric in listed(case.get("metrics_data"), "metrics")]
    # The case's result tells a metric's if it passed, or if there is no other.
    implied = case.get("success") if case.get("success") is True or len(metrics) == 1 else None
    found = Graded(place, run | {"metadata": metadata})
    for metric in metrics:
        found.scores.append(score := _score(metric, [each.rubric for each in found.scores], implied))
        if score.value is not None:
            metadata[f"{score.rubric}_score"] = metric.get("score")
        if metric.get("flaky") and score.value != "pass":
            found.waived.append(score.rubric)
    deciding = [score.value for score in found.scores if score.rubric not in found.waived]
    if None in deciding and "fail" not in deciding:
        # DeepEval fails a test case whose metric broke.
        found.cells["success"] = None
    trace = _snake_case(case.get("trace"))
    user = trace.get("user_id") or next(filter(None, (turn.get("user_id") for turn in turns)), None)
    found.describe(
        time=utc_time(trace.get("start_time")),
        session=trace.get("thread_id"),
        user=user,
        tags=trace.get("tags"),
    )
    return found


def _passages(value: Any) -> list[Any]:
    found = unpacked(value)
    # Its CSV and JSONL files join them with bars.
    passages = as_list(found) if not isinstance(found, str) else found.split("|") if found else []
    texts = (as_object(each).get("context", each) for each in passages)
    return [_SOURCE.sub("", text) if isinstance(text, str) else text for text in texts]


def _calls(value: Any) -> list[Object]:
    found = unpacked(value)
    if isinstance(found, list):
        # Early versions list only the tools' names.
        found = [{"name": each} if isinstance(each, str) else each for each in found]
    return [_snake_case(call) for call in listed(found, "tool calls")]


def _call(call: Object) -> tuple[Any, Any]:
    return call.get("name"), first(call, "input_parameters", "args")


def _messages(turn: Object, number: int) -> Iterator[Object]:
    if "role" not in turn and "input" in turn:
        # Early versions have a whole test case for each turn.
        yield {"role": "user", "content": turn["input"]}
        turn = turn | {"role": "assistant", "content": turn.get("actual_output")}
    for at, call in enumerate([*_calls(turn.get("tools_called")), *_calls(turn.get("mcp_tools_called"))], 1):
        made = tool_call(f"call_{number}_{at}", *_call(call))
        yield {"role": "assistant", "content": None, "tool_calls": [made]}
        if (result := first(call, "output", "result")) is not None:
            yield {"role": "tool", "tool_call_id": made["id"], "content": cells.text(result)}
    if turn.get("content") is not None:
        yield {"role": turn.get("role"), "content": turn["content"]}


def _score(metric: Object, taken: list[str], implied: Any) -> ToolScore:
    name = rubric_name(metric.get("name"))
    rubric = f"{name}_{len(taken) + 1}" if name in taken else name
    threshold = as_amount(metric.get("threshold"))
    # A calibration holds for one threshold, so that is a part of the judge's name.
    tool = "deepeval" if threshold is None else f"deepeval@{threshold:g}"
    judge = judge_name(tool, metric.get("evaluation_model"))
    if metric.get("error") or metric.get("score") is None:
        return ToolScore(rubric, judge, None, metric.get("error"))
    passed = None if threshold is None else _passed(metric, name, threshold, implied)
    return ToolScore(
        rubric, judge, metric["score"] if passed is None else pass_or_fail(passed), metric.get("reason")
    )


def _passed(metric: Object, name: str, threshold: float, implied: Any) -> bool | None:
    """`None` where nothing tells which side of the threshold passes."""
    if isinstance(metric.get("success"), bool):
        return bool(metric["success"])
    if isinstance(implied, bool) and not metric.get("flaky"):
        return implied
    better: Direction | None = "higher" if _HIGHER.fullmatch(name) else None
    # Every version that turned them round writes `flaky`, but so do a few before.
    if name in _TURNED_ROUND and "flaky" not in metric:
        better = "lower"
    if better is None or (score := as_number(metric["score"])) is None:
        return None
    return score >= threshold if better == "higher" else score <= threshold


def _name(runs: list[Graded]) -> None:
    """The names are the ids, if they tell all the runs apart."""
    names = Counter(as_name(run.cells.get("name")) for run in runs)
    if len(names) == len(runs) and "" not in names:
        for run in runs:
            run.cells.setdefault("id", run.cells["name"])


IMPORTER = Importer("deepeval", _read, _recognises, reads_tables=True)
