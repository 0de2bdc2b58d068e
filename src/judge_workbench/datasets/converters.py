"""Convert each data set's upstream files to runs, labels and verdicts. The files are verified beforehand."""

import ast
import csv
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from judge_workbench.datasets.manifest import DataFile
from judge_workbench.readers import read_data, read_labels
from judge_workbench.readers.importers.mt_bench import pair_texts
from judge_workbench.records import Dataset, Label, RecordedVerdict, Run, digest
from judge_workbench.records.label import Order
from judge_workbench.records.transcript import standard_schema

# Where a judge's call failed, upstream has null for the steps and 0 for the outcome.
_AGENTPROCESSBENCH_STEPS = {-1: "wrong", 0: "neutral", 1: "right"}
_AGENTPROCESSBENCH_OUTCOMES = {-1: "fail", 1: "pass"}


def _agentprocessbench(paths: dict[DataFile, Path]) -> Dataset:
    """One run for each trajectory, with ratings of its outcome and of each step."""
    runs, labels, verdicts = [], [], []
    for file, path in paths.items():
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            row, place = json.loads(line), f"{file.path}, line {number}"
            run_id = f"{row['query_index']}-{row['sample_index']}"
            if file.judge is None:
                runs.append(_agentprocessbench_run(run_id, row))
                labels += [
                    Label(run_id, "experts", value, unit=unit, place=place)
                    for unit, value, _ in _agentprocessbench_ratings(row)
                ]
            else:
                verdicts += [
                    RecordedVerdict(run_id, file.judge, value, unit=unit, reason=reason or None, place=place)
                    for unit, value, reason in _agentprocessbench_ratings(row)
                ]
    return Dataset("agentprocessbench", runs, labels, verdicts)


def _agentprocessbench_run(run_id: str, row: dict[str, Any]) -> Run:
    return Run(
        run_id,
        task=str(row["query_index"]),
        input=row["question"],
        output=row["answer_text"] or "",
        reference=row["ground_truth"]["target"][0],
        messages=row["messages"],
        tools=row["tools"],
        metadata={"sample": row["sample_index"]},
    )


def _agentprocessbench_ratings(row: dict[str, Any]) -> Iterator[tuple[str | None, str, str | None]]:
    """Each unit, value and reason. Upstream counts messages from 0, and a transcript from 1."""
    reasons = row.get("explanations") or {}
    yield None, _AGENTPROCESSBENCH_OUTCOMES.get(row["final_label"], ""), reasons.get("final")
    for index, value in row["step_labels"].items():
        yield (
            str(int(index) + 1),
            _AGENTPROCESSBENCH_STEPS.get(value, ""),
            reasons.get("steps", {}).get(index),
        )


def _bfcl(paths: dict[DataFile, Path]) -> Dataset:
    """Questions with their tools and the calls that are allowed. It has no model's answers."""
    rows = [
        (file.subset, json.loads(line))
        for file, path in paths.items()
        for line in path.read_bytes().splitlines()
    ]
    answers = {row["id"]: row["ground_truth"] for _, row in rows if "ground_truth" in row}
    # The irrelevance questions have no answers, since the right one is to call nothing.
    return Dataset(
        "bfcl",
        [_bfcl_run(row, subset, answers.get(row["id"], [])) for subset, row in rows if "question" in row],
    )


def _bfcl_run(row: dict[str, Any], category: str | None, answer: list[dict[str, Any]]) -> Run:
    (messages,) = row["question"]
    return Run(
        row["id"],
        input=messages[-1]["content"],
        messages=messages,
        tools=[
            {"type": "function", "function": each | {"parameters": standard_schema(each["parameters"])}}
            for each in row["function"]
        ],
        expected_calls=[
            {"name": name, "arguments": _bfcl_expected(arguments)}
            for call in answer
            for name, arguments in call.items()
        ],
        checks={"loose_text": True},
        metadata={"category": category},
    )


def _bfcl_expected(value: Any) -> Any:
    """Upstream gives each key of an object, at any depth, a list of its allowed values."""
    if isinstance(value, list):
        return list(map(_bfcl_expected, value))
    return {name: _bfcl_allowed(each) for name, each in value.items()} if isinstance(value, dict) else value


def _bfcl_allowed(values: list[Any]) -> Any:
    options = [_bfcl_expected(each) for each in values if each != ""]
    if "" in values:
        return {"$any": options, "$optional": True}
    return options[0] if len(options) == 1 else {"$any": options}


_LLMBAR_ORDERS: dict[str, Order] = {"swap = False": "ab", "swap = True": "ba"}
# Upstream numbers the outputs in their original order, whichever was shown first.
_LLMBAR_WINNERS = {"1": "a", "2": "b", None: ""}


def _llmbar(paths: dict[DataFile, Path]) -> Dataset:
    """One run for each pair of outputs. A judge's file lists the pairs in the order of `dataset.json`."""
    runs, labels = [], []
    verdicts: list[RecordedVerdict] = []
    for file, path in paths.items():
        for number, pair in enumerate(json.loads(path.read_bytes()), 1):
            run_id, place = f"{file.part}-{number:03}", f"{file.path}, item {number}"
            if file.judge:
                verdicts += _llmbar_verdicts(run_id, file.judge, pair, place)
            else:
                runs.append(_llmbar_run(run_id, pair, file))
                labels.append(Label(run_id, "gold", _LLMBAR_WINNERS[str(pair["label"])], place=place))
    return Dataset("llmbar", runs, labels, verdicts)


def _llmbar_run(run_id: str, pair: dict[str, Any], file: DataFile) -> Run:
    return Run(
        run_id,
        task=f"input-{digest(pair['input'], 12)}",
        input=pair["input"],
        output_a=pair["output_1"],
        output_b=pair["output_2"],
        metadata={"subset": file.part},
    )


def _llmbar_verdicts(run_id: str, judge: str, pair: dict[str, Any], place: str) -> Iterator[RecordedVerdict]:
    # Earlier entries are a prompt's intermediate steps.
    final = pair["results"][-1]
    for key, order in _LLMBAR_ORDERS.items():
        yield RecordedVerdict(run_id, judge, _LLMBAR_WINNERS[final[key]["winner"]], order=order, place=place)


_MEMERAG_VALUES = {
    "factuality": {"Supported": "pass", "Not Supported": "fail"},
    "relevance": {"Directly answers the question": "direct", "Adds context to the answer": "context"},
}


def _memerag(
    paths: dict[DataFile, Path], *, question: Literal["factuality", "relevance"] = "factuality"
) -> Dataset:
    """`question` is upstream's name for the labels to take.

    One run for each sentence of an answer, with the query and its passages.
    """
    runs, labels = [], []
    for file, path in paths.items():
        for line_number, line in enumerate(path.read_bytes().splitlines(), 1):
            query = json.loads(line)
            task, place = str(query["query_id"]), f"{file.path}, line {line_number}"
            for sentence in query["answer"]:
                run = Run(
                    f"{task}-{sentence['sentence_id']}",
                    task=task,
                    input=query["query"],
                    output=sentence["sentence"],
                    contexts=[passage["text"] for passage in query["context"]],
                )
                runs.append(run)
                # The file names no annotators: a label has only its place in the list.
                labels += [
                    Label(run.id, f"position-{position}", _MEMERAG_VALUES[question][value], place=place)
                    for position, value in enumerate(sentence[question], 1)
                ]
    return Dataset("memerag", runs, labels)


def _alt_test_labels(paths: dict[DataFile, Path], values: Mapping[Any, str]) -> list[Label]:
    """The people's labels. `values` maps upstream's values to those of our scale."""
    return [
        Label(item, rater, values[value], place=place)
        for item, rater, value, place in _alt_test_entries(paths, "human_annotations.json")
    ]


def _alt_test_verdicts(paths: dict[DataFile, Path], values: Mapping[Any, str]) -> list[RecordedVerdict]:
    return [
        RecordedVerdict(item, judge, values[value], place=place)
        for item, judge, value, place in _alt_test_entries(paths, "llm_annotations.json")
    ]


def _alt_test_file(paths: dict[DataFile, Path], name: str) -> dict[str, dict[str, Any]]:
    """SummEval and MT-Bench share the alt-test repository's layout: `{who: {item: value}}`."""
    path = next(path for file, path in paths.items() if file.path.endswith(f"/{name}"))
    content: dict[str, dict[str, Any]] = json.loads(path.read_bytes())
    return content


def _alt_test_entries(paths: dict[DataFile, Path], name: str) -> Iterator[tuple[str, str, object, str]]:
    for who, said in _alt_test_file(paths, name).items():
        for item, value in said.items():
            yield item, who, value, f"{name}, {who}, {item}"


_MTBENCH_WINNERS = {"model_a": "a", "model_b": "b", "tie": "tie"}


def _mtbench(paths: dict[DataFile, Path]) -> Dataset:
    """One run for each pair of models and turn. An item's id is `question__model a__model b__turn`."""
    runs = [_mtbench_run(item, prompt) for item, prompt in _alt_test_file(paths, "prompts.json").items()]
    # Upstream's prompts all show model a first.
    verdicts = [replace(verdict, order="ab") for verdict in _alt_test_verdicts(paths, _MTBENCH_WINNERS)]
    return Dataset("mtbench", runs, _alt_test_labels(paths, _MTBENCH_WINNERS), verdicts)


def _mtbench_run(item: str, prompt: dict[str, Any]) -> Run:
    question, system_a, system_b, turn = item.split("__")

    def said(conversation: str, role: str) -> list[str]:
        # A conversation is stored as a Python literal, and has both turns whichever one was voted on.
        messages: list[dict[str, str]] = ast.literal_eval(prompt[conversation])
        return [message["content"] for message in messages if message["role"] == role][: int(turn)]

    answers = (said(each, "assistant") for each in ("conversation_a", "conversation_b"))
    texts: dict[str, Any] = pair_texts(said("conversation_a", "user"), *answers)
    return Run(item, task=question, system_a=system_a, system_b=system_b, metadata={"turn": turn}, **texts)


# One name for a model as judge and as system, which is how its own outputs are recognised.
_PLAY_FAVORITES_MODELS = {
    "anthropic.claude-v2:1": "claude-2.1",
    "anthropic.claude-3-sonnet-20240229-v1:0": "claude-3-sonnet",
    "anthropic.claude-3-5-sonnet-20241022-v2:0": "claude-3.5-sonnet",
    "gpt-3.5-turbo": "gpt-3.5-turbo",
    "gpt-4o": "gpt-4o",
    "meta.llama3-1-8b-instruct-v1:0": "llama-3.1-8b",
    "meta.llama3-1-70b-instruct-v1:0": "llama-3.1-70b",
    "mistral.mistral-7b-instruct-v0:2": "mistral-7b",
    "mistral.mistral-large-2407-v1:0": "mistral-large",
}


def _play_favorites(paths: dict[DataFile, Path]) -> Dataset:
    """One run for each prompt and model. Every judge's row repeats the label and the length."""
    runs: dict[str, Run] = {}
    labels, verdicts = [], []
    for file, path in paths.items():
        with path.open(encoding="utf-8", newline="") as lines:
            for number, row in enumerate(csv.DictReader(lines), 2):
                system = _PLAY_FAVORITES_MODELS[row["model"]]
                run_id, place = f"{row['prompt_id']}-{system}", f"{file.path}, row {number}"
                if run_id not in runs:
                    runs[run_id] = Run(
                        run_id,
                        task=row["prompt_id"],
                        system=system,
                        metadata={"subset": row["dataset"], "output_length": int(row["pred_length"])},
                    )
                    labels.append(Label(run_id, "human-mean", row["gt"], place=place))
                verdicts.append(
                    RecordedVerdict(run_id, _PLAY_FAVORITES_MODELS[row["judge"]], row["rating"], place=place)
                )
    return Dataset("play-favorites", list(runs.values()), labels, verdicts)


def _qags(paths: dict[DataFile, Path]) -> Dataset:
    """One run for each sentence of a summary, judged against its article."""
    runs, labels = [], []
    for file, path in paths.items():
        for line_number, line in enumerate(path.read_bytes().splitlines(), 1):
            summary = json.loads(line)
            task, place = f"{file.subset}-{line_number:03}", f"{file.path}, line {line_number}"
            for number, sentence in enumerate(summary["summary_sentences"], 1):
                run = Run(
                    f"{task}-{number}",
                    task=task,
                    output=sentence["sentence"],
                    contexts=[summary["article"]],
                    metadata={"subset": file.subset},
                )
                runs.append(run)
                # Nothing says that the two files share one numbering of the workers.
                labels += [
                    Label(run.id, f"{file.subset}-{each['worker_id']}", each["response"], place=place)
                    for each in sentence["responses"]
                ]
    return Dataset("qags", runs, labels)


def _starter(paths: dict[DataFile, Path]) -> Dataset:
    """The bundled sets, which are in our own format: a file of runs, and then any of labels."""
    runs, *labels = paths.values()
    return replace(read_data(runs), labels=[label for path in labels for label in read_labels(path)])


_SUMMEVAL_ASPECTS = ("coherence", "consistency", "fluency", "relevance")
_SUMMEVAL_GRADES = {grade: str(grade) for grade in range(1, 6)}


def _summeval(paths: dict[DataFile, Path], *, aspect: str | None = None) -> Dataset:
    """The runs of one aspect, or of all four.

    One run for each summary and aspect. An item's id is `document__system__aspect`.
    """
    labels, verdicts = _alt_test_labels(paths, _SUMMEVAL_GRADES), _alt_test_verdicts(paths, _SUMMEVAL_GRADES)
    every_run = map(_summeval_run, dict.fromkeys(label.id for label in labels))
    runs = {run.id: run for run in every_run if aspect in (None, run.metadata["aspect"])}
    return Dataset(
        "summeval",
        list(runs.values()),
        [label for label in labels if label.id in runs],
        [verdict for verdict in verdicts if verdict.id in runs],
    )


def _summeval_run(item: str) -> Run:
    document, system, aspect = item.split("__")
    return Run(item, task=document, system=system, metadata={"aspect": aspect})


def _tau_bench(paths: dict[DataFile, Path]) -> Dataset:
    """Recorded trials, each with its reward and the actions that the task expects."""
    trials = [trial for path in paths.values() for trial in json.loads(path.read_bytes())]
    return Dataset(
        "tau-bench",
        [_tau_bench_run(each) for each in sorted(trials, key=lambda each: (each["task_id"], each["trial"]))],
    )


def _tau_bench_run(trial: dict[str, Any]) -> Run:
    messages = trial["traj"]
    answers = [each["content"] for each in messages if each["role"] == "assistant" and each["content"]]
    return Run(
        f"{trial['task_id']}-{trial['trial']}",
        task=str(trial["task_id"]),
        trial=trial["trial"],
        system="gpt-4o",
        input=next(each["content"] for each in messages if each["role"] == "user"),
        output=answers[-1] if answers else None,
        messages=messages,
        expected_calls=[
            {"name": each["name"], "arguments": each["kwargs"]} for each in trial["info"]["task"]["actions"]
        ],
        success=trial["reward"] == 1,
    )


def _trec_dl(paths: dict[DataFile, Path]) -> Dataset:
    """One run for each query and passage. Every judge's file repeats the texts and labels."""
    runs: dict[str, Run] = {}
    labels, verdicts = [], []
    for file, path in paths.items():
        with path.open(encoding="utf-8", newline="") as lines:
            for number, row in enumerate(csv.DictReader(lines), 2):
                run_id, place = f"{row['id']}-{row['passage_id']}", f"{file.path}, row {number}"
                if run_id not in runs:
                    runs[run_id] = Run(
                        run_id,
                        task=row["id"],
                        input=row["query"],
                        contexts=[row["passage"]],
                        metadata={"year": file.subset},
                    )
                    labels.append(Label(run_id, "nist", row["nist_judgment"], place=place))
                verdicts.append(RecordedVerdict(run_id, str(file.judge), row["O_score"], place=place))
    return Dataset("trec-dl", list(runs.values()), labels, verdicts)


_TRIVIAQA_HUMAN = "Human-Eval"
_TRIVIAQA_JUDGES = (
    "GPT-4",
    "Llama3-70B",
    "Llama3-8B",
    "Llama-70B",
    "Llama-13B",
    "Llama-7B",
    "Mistral-7B",
    "Gemma-2B",
    "JudgeLM",
)
_TRIVIAQA_VALUES = {"True": "pass", "False": "fail"}


def _triviaqa(paths: dict[DataFile, Path]) -> Dataset:
    """The runs have no output: upstream's `response` holds the prompt, and not the answer.

    One run for each question and system, with a column for each judge.
    """
    runs, labels, verdicts = [], [], []
    for file, path in paths.items():
        with path.open(encoding="utf-8", newline="") as lines:
            for number, row in enumerate(csv.DictReader(lines), 2):
                # A second copy of one system's rows has neither labels nor verdicts.
                if not row[_TRIVIAQA_HUMAN]:
                    continue
                task, system = digest(row["question"], 8), row["model"]
                run_id, place = f"{task}-{system}", f"{file.path}, row {number}"
                runs.append(Run(run_id, task=task, system=system, input=row["question"]))
                labels.append(Label(run_id, "human", _TRIVIAQA_VALUES[row[_TRIVIAQA_HUMAN]], place=place))
                verdicts += [
                    RecordedVerdict(run_id, each, _TRIVIAQA_VALUES[row[each]], place=place)
                    for each in _TRIVIAQA_JUDGES
                ]
    return Dataset("triviaqa", runs, labels, verdicts)


# A part is listed only where it shares its set's files, and so must be picked out of them.
CONVERTERS: dict[str, Callable[[dict[DataFile, Path]], Dataset]] = {
    "agentprocessbench": _agentprocessbench,
    "bfcl": _bfcl,
    "llmbar": _llmbar,
    "memerag": _memerag,
    "memerag:relevance": partial(_memerag, question="relevance"),
    "mtbench": _mtbench,
    "play-favorites": _play_favorites,
    "qags": _qags,
    "starter": _starter,
    "summeval": _summeval,
    **{f"summeval:{aspect}": partial(_summeval, aspect=aspect) for aspect in _SUMMEVAL_ASPECTS},
    "tau-bench": _tau_bench,
    "trec-dl": _trec_dl,
    "triviaqa": _triviaqa,
}
