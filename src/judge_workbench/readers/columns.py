"""What a column's name means, by our own names and by those that other people usually give."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from judge_workbench.errors import in_terminal, option, quoted, some
from judge_workbench.records.run import RUN_FIELDS, Run, field_key


def _by_alias(names: Mapping[str, str]) -> dict[str, str]:
    return {squashed(alias): field for field, aliases in names.items() for alias in aliases.split()}


def squashed(key: str) -> str:
    """The same for `actual_output`, `actual-output` and `actualOutput`."""
    return re.sub("[_-]", "", key)


# Left out on purpose, as they often mean something else: model, label, score, text, target, cost, latency.
OF_RUNS = _by_alias(
    {
        "task": "task_id",
        "input": "question prompt query user_input user_query user_question user_prompt user_message "
        "instruction input_text",
        "output": "answer response completion actual_output generated_answer generated_text generation "
        "prediction model_output model_answer model_response llm_output llm_response output_text",
        "contexts": "retrieved_contexts retrieved_context retrieval_context retrieval_contexts "
        "retrieved_passages context passages",
        "reference": "ground_truth expected_output expected_answer expected_response reference_answer "
        "reference_output ground_truth_answer gold_answer correct_answer ideal_answer",
        "messages": "conversations",
        "output_a": "response_a answer_a completion_a",
        "output_b": "response_b answer_b completion_b",
        "system_a": "model_a",
        "system_b": "model_b",
        "retrieved": "retrieved_ids retrieved_doc_ids retrieved_context_ids",
        "relevant": "relevant_ids relevant_doc_ids reference_context_ids",
        "latency_s": "latency_seconds latency_sec",
        "usage.input_tokens": "input_tokens prompt_tokens",
        "usage.output_tokens": "output_tokens completion_tokens",
        "usage.total_tokens": "total_tokens",
    }
)
VAGUE = frozenset({"context"})
"""These give way to another alias: beside `retrieval_context`, `context` is what should have been found."""

_IDS = {"id": "run_id item_id sample_id example_id trace_id"}
OF_LABELS = _by_alias(
    _IDS
    | {
        "rater": "annotator annotator_id labeler labeller reviewer rater_id worker_id",
        "label": "rating grade score annotation",
    }
)
OF_VERDICTS = _by_alias(_IDS | {"judge": "evaluator grader judge_name", "verdict": "rating grade score"})


def usual_field(column: str) -> str | None:
    """The field of a run that a column with this name usually holds, whatever its case and spacing."""
    return OF_RUNS.get(squashed(field_key(column)))


def field_for(column: str, runs: Sequence[Run]) -> str:
    """The field that a column with a usual name was read as; else the column itself."""
    found = usual_field(column)
    return found if found and all(run.get(column) is None for run in runs) else column


IsKnown = Callable[[str], bool]

ANSWERS = ("output", "output_a", "output_b")
LABEL_COLUMNS = frozenset(
    {"rater", "label", "rubric", "unit", "draw", "source", "format", "question_digest", "run_digest"}
)
VERDICT_COLUMNS = frozenset(
    {"judge", "verdict", "rubric", "unit", "repeat", "order", "probability", "reason"}
)
SIDES = frozenset({"human", "judge"})
VALUE_WORDS = frozenset(
    {"label", "labels", "score", "scores", "verdict", "rating", "grade", "judgement", "judgment"}
    | {"annotation", "vote", "decision", "result", "eval", "evaluation", "value", "pass", "passed", "is"}
)
"""In a column's name, these say neither who answers nor what is asked."""

_TELLING = frozenset({*RUN_FIELDS, "rater", "label", "verdict"})
# "Score" and "Reviewer" are as likely in the lines above a table as in its header.
# And "conversations" is as likely to be the key around a file's rows as a key in one.
_ALIASES = frozenset({*OF_RUNS, *(alias for alias, name in OF_LABELS.items() if name == "id")}) - {
    "conversations"
}
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f]")
_RATING = re.compile(r"(human|judge)(?:\d+|[_.-].+)?")
_WORD_BREAK = re.compile(r"[_\s/()\[\]:?]+|(?<=human)|(?<=judge)(?!ment)|(?<![0-9])[.-](?![0-9])")
_LETTERS_AND_DIGITS = re.compile(r"[^\W_]+")
_DETAIL = re.compile(
    r"""[_.-](
        note|comment|remark|feedback|critique|reason|reasoning|rationale|explanation|justification
        |model|name|id|email|type|source|version|prompt|rubric|temperature|config
        |confidence|probability|prob|logprob|status|error|reviewed|count
        |input|question|message|output|answer|response|reference|text|raw
        |time|timestamp|date|at|by|duration|latency|second|cost|token
    )s?([_.-](s|ms|usd)|[_.-]?\d+)?$""",
    re.VERBOSE,
)


def trimmed(text: str) -> str:
    """Without the spaces and invisible marks that typing and pasting leave on a name."""
    return (text if text.isascii() else _INVISIBLE.sub("", text)).strip()


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The one spelling of a column's name: ` Output A` is `output_a`."""
    return field_key(trimmed(name))


@lru_cache(maxsize=4096)
def words_in(name: str) -> tuple[str, ...]:
    """The words that say who answers and what is asked. Unlike `name_words`, it keeps `gpt-4.1` whole."""
    return tuple(word for each in _WORD_BREAK.split(name.lower()) if (word := each.strip(".-")))


def name_words(name: str) -> tuple[str, ...]:
    """The runs of letters and digits in a name, to compare names whatever their case and punctuation."""
    return tuple(_LETTERS_AND_DIGITS.findall(name.casefold()))


def name_key(name: str) -> str:
    """The same for `Context Recall`, `context_recall` and `ContextRecall`."""
    return "".join(name_words(name))


def is_about_ratings(key: str) -> bool:
    """Whether the column holds a rater's or a judge's rating, or a detail of one."""
    return _RATING.fullmatch(key) is not None


def is_detail(key: str) -> bool:
    """Whether its last word, such as `notes` or `model`, makes it a detail of a rating."""
    return _DETAIL.search(key) is not None


def _holds_ratings(key: str) -> bool:
    return is_about_ratings(key) and not is_detail(key)


def rater_columns(keys: Iterable[str]) -> list[str]:
    """`human`, `human_2` and `human_ann`, but not `human_notes`."""
    return [key for key in keys if key.startswith("human") and _holds_ratings(key)]


def judge_columns(keys: Iterable[str]) -> list[str]:
    """`judge` and `judge_gpt-4o`, but not `judge_reason` or `judge_model`."""
    return [key for key in keys if key.startswith("judge") and _holds_ratings(key)]


def is_known(key: str) -> bool:
    """Whether a column with this name marks a table as one of ours."""
    return key in _TELLING or _holds_ratings(key) or squashed(key) in _ALIASES


def could_name_a_rater(key: str) -> bool:
    """In a sheet of labels, `ann` could, and `output`, `notes` or `labelled_at` could not."""
    is_taken = is_known(key) or is_about_ratings(key) or key in LABEL_COLUMNS | VERDICT_COLUMNS
    return not (is_taken or key.startswith(("column_", "original_", "unnamed:")) or _DETAIL.search(f"_{key}"))


def map_option(name: str, column: str) -> str:
    """`--map output=reply` in a terminal, and `map={'output': 'reply'}` in Python."""
    return f"--map {name}={column}" if in_terminal.get() else option("map", {name: column})


def name_the_columns() -> str:
    """The cure for a table whose columns have none of our names."""
    return (
        f"Name them id, input, output, contexts, human, judge and so on, or use {option('map')}, as in "
        f"{map_option('output', 'reply')}."
    )


def listed(columns: Iterable[str]) -> str:
    return some([quoted(column, 40) for column in columns], 30)


def repeated_column(names: Iterable[str]) -> str | None:
    """The problem, when two of the names are one column."""
    seen = set()
    for name in names:
        key = column_key(name)
        if key in seen:
            return f"the column {quoted(key)} appears twice (case and spaces aside). Rename or remove one."
        seen.add(key)
    return None
