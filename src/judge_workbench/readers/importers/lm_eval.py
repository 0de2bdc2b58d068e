"""lm-evaluation-harness: the samples that `--log_samples` writes, with the results file beside them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from os.path import commonprefix
from pathlib import PurePath
from statistics import fmean
from typing import Any, TypeGuard

from judge_workbench.errors import InputError, counted, quoted, some
from judge_workbench.readers import cells
from judge_workbench.readers.columns import usual_field
from judge_workbench.readers.importers.graded import (
    Graded,
    ToolScore,
    each_read,
    rubric_name,
    with_verdicts,
)
from judge_workbench.readers.importers.importer import Document, Importer, Item, Note
from judge_workbench.readers.importers.spans.span import utc_time
from judge_workbench.readers.sheet import BadRow, wrong_format
from judge_workbench.readers.values import Object, as_list, as_name, as_object, decoded, objects
from judge_workbench.records.scale import Definition, Direction, as_number

_JUDGE = "lm-eval"
_NO_FILTER = "none"
_NOT_METRICS = frozenset(
    {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
    | {"doc_hash", "prompt_hash", "target_hash"}
)
_ACCURACIES = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match")
"""The built-in metrics that are means over the documents. Higher is better on all."""
_PLACE = re.compile(r"(.*?)(?:, (?:line|item|row) [\d,]+)*", re.DOTALL)
_DATED = re.compile(
    r"(?:samples_)?(.*?)(?:_(\d{4}-\d\d-\d\dT[\d-]+(?:\.\d+)?))?(?:\.\w+)?(?:\.gz)?", re.DOTALL
)

_Metric = tuple[str, str]
"""Its name, and the filter that it was computed after."""


@dataclass
class _Sample:
    place: str
    cells: Object
    values: dict[_Metric, Any] = field(default_factory=dict)
    filtered: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Task:
    """One file of samples. Only its name says which task they are from."""

    name: str
    folder: PurePath
    date: str
    samples: dict[str, _Sample] = field(default_factory=dict)
    results: Object = field(default_factory=dict)
    repeated: int = 0

    @property
    def config(self) -> Object:
        return as_object(as_object(self.results.get("configs")).get(self.name))

    @property
    def metrics(self) -> list[_Metric]:
        return list(dict.fromkeys(key for each in self.samples.values() for key in each.values))

    def values(self, metric: _Metric) -> list[Any]:
        return [each.values[metric] for each in self.samples.values() if each.values.get(metric) is not None]

    @cached_property
    def filters(self) -> dict[str, str]:
        """Each one's name. Older versions repeat the documents for each, and name it only in the results."""
        seen = list(dict.fromkeys(key for each in self.samples.values() for key in each.filtered))
        names = [as_name(each.get("name")) for each in objects(self.config.get("filter_list"))]
        if len(names) != len(seen):
            names = [f"filter{key[1:]}" for key in seen] if seen[1:] else [_NO_FILTER]
        return {key: name if key.startswith("#") else key for key, name in zip(seen, names, strict=True)}

    def title(self, metric: _Metric) -> str:
        name, after = metric[0], self.filters[metric[1]]
        return name if after in (_NO_FILTER, name) else f"{name}_{after}"

    def reported(self, metric: _Metric, group: str | None = None) -> float | None:
        figures = as_object(as_object(self.results.get("results")).get(group or self.name))
        found = figures.get(f"{metric[0]},{self.filters.get(metric[1], metric[1])}")
        return float(found) if _is_number(found) else None

    def is_mean(self, metric: _Metric) -> bool:
        """Whether the task's figure is the samples' mean. Those of `perplexity` are log-likelihoods."""
        values = self.values(metric)
        if metric[0] in ("perplexity", "bypass") or not all(map(_is_number, values)):
            return False
        declared = (
            each for each in objects(self.config.get("metric_list")) if each.get("metric") == metric[0]
        )
        is_declared = next(declared, {}).get("aggregation") in (None, "mean", "nanmean")
        return is_declared or _agree(values, self.reported(metric))

    def better(self, name: str) -> Direction | None:
        stated = as_object(as_object(self.results.get("higher_is_better")).get(self.name)).get(name)
        for each in objects(self.config.get("metric_list")):
            stated = each.get("higher_is_better") if stated is None and each.get("metric") == name else stated
        if isinstance(stated, bool):
            return "higher" if stated else "lower"
        return "higher" if name in _ACCURACIES else None

    @cached_property
    def groups(self) -> list[str]:
        """Those that it is in, from the outermost."""
        members, found = as_object(self.results.get("group_subtasks")), [self.name]
        while outer := [name for name in members if found[0] in as_list(members[name]) and name not in found]:
            found.insert(0, outer[0])
        return found[:-1]


def _is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and abs(value) < 1e300


def _value(given: Any) -> Any:
    """A metric's value. One that couldn't be computed is none, and leaves the others a mean."""
    if cells.is_gap(given) or (isinstance(given, float) and not math.isfinite(given)):
        return None
    return number if isinstance(given, str) and (number := as_number(given)) is not None else given


def _agree(values: Sequence[Any], figure: float | None) -> bool:
    is_known = figure is not None and bool(values) and all(map(_is_number, values))
    return is_known and math.isclose(fmean(values), figure or 0, rel_tol=1e-6, abs_tol=1e-9)


def _is_sample(data: Any) -> bool:
    return {"doc_id", "resps", "filtered_resps"} <= as_object(data).keys()


def _is_results(data: Any) -> bool:
    return all(isinstance(as_object(data).get(key), dict) for key in ("results", "configs", "n-shot"))


@dataclass
class _Files:
    tasks: dict[str, _Task] = field(default_factory=dict)
    results: dict[tuple[PurePath, str], Object] = field(default_factory=dict)
    """By folder and date, which the files of one evaluation share."""

    def add(self, place: str, data: Object) -> None:
        file = match[1] if (match := _PLACE.fullmatch(place)) else place
        path = PurePath(file)
        name, date = match.groups("") if (match := _DATED.fullmatch(path.name)) else (path.name, "")
        if _is_results(data):
            self.results[path.parent, date] = data
        elif _is_sample(data):
            _add_sample(self.tasks.setdefault(file, _Task(name, path.parent, date)), place, data)
        else:
            raise wrong_format("it is not a sample of lm-eval's")

    def join(self) -> list[_Task]:
        tasks = [each for each in self.tasks.values() if each.samples]
        for task in tasks:
            task.results = self.results.get((task.folder, task.date), {})
            # Older versions put the model's arguments before the task's name.
            named = [
                name
                for name in as_object(task.results.get("configs"))
                if f"_{task.name}".endswith(f"_{name}")
            ]
            task.name = max(named, key=len, default=task.name)
        return tasks


def _add_sample(task: _Task, place: str, data: Object) -> None:
    doc_id = None if data["doc_id"] is None else cells.name(data["doc_id"])
    if doc_id is None:
        raise BadRow("it has no doc_id. Fill it in, or remove the line.")
    own = {**_texts(data), "target": data.get("target"), "doc": data.get("doc")}
    sample = task.samples.setdefault(doc_id, _Sample(place, own))
    name = as_name(data.get("filter")) or f"#{len(sample.filtered) + 1}"
    metrics = map(as_name, as_list(data["metrics"])) if "metrics" in data else data
    values = {(each, name): _value(data.get(each)) for each in metrics if each not in _NOT_METRICS}
    is_other = any(sample.cells.get(key) != own.get(key) for key in ("input", "output", "target"))
    if is_other or any(sample.values.get(key, value) != value for key, value in values.items()):
        raise BadRow(
            f"its doc_id {quoted(doc_id)} is also that of {sample.place}, which differs. Keep the samples "
            "of each task and evaluation in a file of their own."
        )
    task.repeated += name in sample.filtered
    sample.values |= values
    sample.filtered[name] = data["filtered_resps"]


def _texts(data: Object) -> Object:
    """The prompt, and what the model wrote or the choice that it found likeliest."""
    given = data.get("arguments")
    requests = [
        list(each.values()) if isinstance(each, dict) else as_list(each)
        for each in (given.values() if isinstance(given, dict) else as_list(given))
    ]
    replies = [as_list(each) for each in as_list(data["resps"]) if as_list(each)]
    prompt = requests[0][0] if requests and requests[0] else _question(data.get("doc"))
    if isinstance(prompt, list) and len(prompt) == 1 and isinstance(prompt[0], str):
        prompt = decoded(prompt[0])  # a chat, for a model behind an API
    if not replies or (requests and len(requests[0]) == 1):
        return {"input": prompt}
    if not isinstance(replies[0][0], list):
        return {"input": prompt, "output": replies[0][0], "responses": replies[0] if replies[0][1:] else None}
    pairs = [(as_name(each[0]), as_name(each[1])) for each in requests if len(each) > 1]
    # For mutual information, each choice is scored once more with no context.
    pairs = [each for each in pairs if each[0]] or pairs
    likelihoods = [_log_likelihood(each[0]) for each in replies[: len(pairs)]]
    if not len(likelihoods) == len(pairs) > 1:
        return {"input": prompt}
    # As in Winogrande, the choices may be the ends of the contexts.
    shared = commonprefix([context for context, _ in pairs])  # noqa: RUF071 (texts, not paths)
    shared = shared if len({context for context, _ in pairs}) == 1 else shared[: shared.rfind(" ") + 1]
    choices = [(context[len(shared) :] + ending).strip() for context, ending in pairs]
    return {"input": shared, "output": choices[likelihoods.index(max(likelihoods))], "choices": choices}


def _question(doc: Any) -> Any:
    return next((text for key, text in as_object(doc).items() if "input" in (key, usual_field(key))), None)


def _log_likelihood(reply: Any) -> float:
    try:
        return float(reply[0])
    except (TypeError, ValueError, LookupError, OverflowError):
        raise BadRow(
            f"its resps hold {quoted(cells.text(reply))}, not a log-likelihood. Log it again."
        ) from None


def _systems(tasks: list[_Task]) -> list[str]:
    """The model; and where one did a task twice, maybe with other settings, the folder or the date too."""
    models = [_model(each) for each in tasks]
    folders = [each.folder.as_posix() * bool(each.folder.name) for each in tasks]
    for more in (folders, [each.date for each in tasks], [str(at + 1) for at in range(len(tasks))]):
        doings = Counter(zip(models, (each.name for each in tasks), strict=True))
        unclear = {model for (model, _), count in doings.items() if count > 1}
        told = {
            model
            for model in unclear
            if len({b for a, b in zip(models, more, strict=True) if a == model}) > 1
        }
        models = [f"{a} {b}".strip() if a in told else a for a, b in zip(models, more, strict=True)]
    return models


def _model(task: _Task) -> str:
    config = as_object(task.results.get("config"))
    return as_name(task.results.get("model_name") or config.get("model_args")) or as_name(config.get("model"))


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    files = _Files()
    yield from each_read(documents, files.add)
    tasks = files.join()
    if files.results and not tasks:
        raise InputError(
            "lm-eval's results file has only totals. Run lm-eval with --log_samples, and give the folder "
            "that has its samples_*.jsonl files."
        )
    yield from _notes(tasks, files.results.values())
    systems, rubrics = _systems(tasks), _rubrics(tasks)
    directions: dict[str, set[Direction | None]] = defaultdict(set)
    for task, own in zip(tasks, rubrics, strict=True):
        for (name, _), rubric in own.items():
            directions[rubric].add(task.better(name))
    for rubric, stated in directions.items():
        known = stated - {None}
        yield Definition(rubric, known.pop() if len(known) == 1 else None)
    several_tasks, several_systems = len({each.name for each in tasks}) > 1, len(set(systems)) > 1
    runs = []
    for task, system, own in zip(tasks, systems, rubrics, strict=True):
        for doc_id, sample in task.samples.items():
            name = f"{task.name}/{doc_id}" if several_tasks else doc_id
            run = _run(task, sample, own)
            run.cells |= {
                "id": f"{system}/{name}" if several_systems else name,
                "task": name,
                "system": system or None,
            }
            runs.append(run)
    yield from with_verdicts(runs)


def _rubrics(tasks: list[_Task]) -> list[dict[_Metric, str]]:
    """For each task, the rubric of each mean. Tasks share one only where the harness pools them too."""

    @cache
    def is_pooled(folder: PurePath, date: str, group: str, metric: _Metric) -> bool:
        members = [
            each for each in tasks if (each.folder, each.date) == (folder, date) and group in each.groups
        ]
        values = [value for each in members for value in each.values(metric)]
        return _agree(values, members[0].reported(metric, group))

    def pool(task: _Task, metric: _Metric) -> str:
        return next(
            (each for each in task.groups if is_pooled(task.folder, task.date, each, metric)), task.name
        )

    pools = [
        {metric: pool(task, metric) for metric in task.metrics if task.is_mean(metric)} for task in tasks
    ]
    are_several = len({name for own in pools for name in own.values()}) > 1
    return [
        {
            metric: rubric_name(f"{name if are_several else ''} {task.title(metric)}")
            for metric, name in own.items()
        }
        for task, own in zip(tasks, pools, strict=True)
    ]


def _run(task: _Task, sample: _Sample, rubrics: dict[_Metric, str]) -> Graded:
    scores = [
        ToolScore(rubrics[key], _JUDGE, value) for key, value in sample.values.items() if key in rubrics
    ]
    run = Graded(sample.place, dict(sample.cells), scores)
    # A task may give a metric on only some documents, but each has a line for every filter.
    run.due = {rubric for (_, after), rubric in rubrics.items() if after not in sample.filtered or not scores}
    if len(task.filters) == 1:
        # These stay columns, for `--map success=acc`.
        run.cells |= {name: value for (name, _), value in sample.values.items() if name in _ACCURACIES}
    run.cells["metadata"] = {
        task.title(key): value for key, value in sample.values.items() if key not in rubrics
    }
    run.describe(
        benchmark=task.name,
        time=utc_time(task.results.get("date")),
        filtered={task.filters[key]: value for key, value in sample.filtered.items()},
    )
    return run


def _notes(tasks: list[_Task], results: Iterable[Object]) -> Iterator[Note]:
    found: dict[str, list[str]] = defaultdict(list)
    for task in tasks:
        expected = as_object(as_object(task.results.get("n-samples")).get(task.name)).get("effective")
        if _is_number(expected) and len(task.samples) < expected:
            found["Some samples are missing"].append(f"{task.name} has {len(task.samples):,} of {expected:,}")
        if task.repeated:
            found["Lines that repeat another are read once"].append(
                f"{counted(task.repeated, 'line')} of {task.name}"
            )
        for metric in task.metrics:
            figure = task.reported(metric)
            if not task.is_mean(metric):
                found["Kept as metadata, as their figure is not a mean over the documents"].append(metric[0])
            elif figure is not None and not _agree(task.values(metric), figure):
                found["lm-eval reports other figures than these samples give"].append(
                    f"{figure:.4g} for {metric[0]} of {task.name}"
                )
    for each in results:
        read = {task.name for task in tasks if task.results is each}
        found["These tasks of the results have no samples here"] += [
            name for name in each["configs"] if name not in read
        ]
    return (Note(f"{what}: {some(list(dict.fromkeys(own)))}.") for what, own in found.items() if own)


IMPORTER = Importer(
    "lm-eval",
    _read,
    lambda data: _is_sample(data) or _is_results(data),
    implied_maps={"id": ("doc_id",), "task": ("doc_id",), "output": ("resps.0.0",), "success": _ACCURACIES},
)
