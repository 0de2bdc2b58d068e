"""MT-Bench: the judgments that FastChat's `gen_judgment.py` writes, and the published votes on pairs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from judge_workbench.errors import counted, quoted
from judge_workbench.readers import cells
from judge_workbench.readers.columns import column_key, is_about_ratings
from judge_workbench.readers.importers.graded import each_read, in_our_names, judge_name, listed
from judge_workbench.readers.importers.importer import Document, ImportedRow, Importer, Item, Note
from judge_workbench.readers.importers.spans.span import utc_time
from judge_workbench.readers.sheet import BadRow, wrong_format
from judge_workbench.readers.values import Object, as_list, as_name, as_object, decoded, first
from judge_workbench.records import Status
from judge_workbench.records.scale import Definition, as_number

_GRADE = "mt_bench"
_UNREAD = -1
"""FastChat's score where it found none in the judge's reply."""
_WINNERS = {"model_1": "a", "model_a": "a", "model_2": "b", "model_b": "b", "tie": "tie", "error": ""}
_SWAPPED = {"a": "b", "b": "a", "ab": "ba", "ba": "ab"}
_PERSON = re.compile(r"(expert|author|arena_user)_\d+")
_MODEL = re.compile(r".+[_-]pair")
_QUESTION = re.compile(r"^\[(?:User )?Question\]\n", re.MULTILINE)
_REFERENCE = "Reference Answer"
_ITS_OWN = re.compile(
    r"question_id|judge|turn|tstamp|model(_[12ab])?|conversation_[ab]|(m[12]_)?score"
    r"|(g[12]_)?(winner|user_prompt|judgment)"
)


class _Texts(NamedTuple):
    questions: tuple[str, ...] = ()
    answers: tuple[tuple[str, ...], ...] = ()
    """Each model's, turn by turn."""


class _Said(NamedTuple):
    value: Any
    order: str | None = None
    reason: Any = None


@dataclass(frozen=True, slots=True)
class _Judgment:
    """One line: a grade for one model's answer, or the winner of two."""

    place: str
    question: str
    turn: int
    models: tuple[str, ...]
    texts: _Texts
    author: str
    is_person: bool
    said: list[_Said]
    metadata: Object
    others: Object
    """The keys that FastChat doesn't write."""

    @property
    def can_swap(self) -> bool:
        """A user's own answers and labels go by the slots as they were written."""
        keys = map(column_key, self.others)
        return not any(is_about_ratings(key) or key.endswith(("_a", "_b", "_1", "_2")) for key in keys)

    def swapped(self) -> "_Judgment":
        said = [
            _Said(_SWAPPED.get(each.value, each.value), _SWAPPED.get(each.order or ""), each.reason)
            for each in self.said
        ]
        texts = self.texts._replace(answers=self.texts.answers[::-1])
        return replace(self, models=self.models[::-1], texts=texts, said=said)


@dataclass
class _Run:
    texts: _Texts
    judgments: dict[str, _Judgment] = field(default_factory=dict)
    """By author."""


def _recognises(data: Any) -> bool:
    row = as_object(data)
    if not {"question_id", "judge"} <= row.keys():
        return False
    judge = decoded(row["judge"])
    is_model = isinstance(judge, list) and len(judge) == 2
    if {"model_a", "model_b", "winner"} <= row.keys():
        is_named = is_model or any(each.fullmatch(as_name(judge)) for each in (_PERSON, _MODEL))
        return is_named and as_name(row["winner"]).strip().lower().startswith(tuple(_WINNERS))
    return {"model_1", "model_2", "g1_winner"} <= row.keys() or (
        is_model and {"model", "score"} <= row.keys()
    )


def _judgment(place: str, row: Object) -> _Judgment:
    author, template, *_ = [*(as_name(each).strip() for each in as_list(decoded(row.get("judge")))), "", ""]
    turn = as_number(first(row, "turn") or 1)
    if not author or turn is None or turn < 1 or not turn.is_integer():
        raise wrong_format("it needs a judge, and a turn from 1 up", "Fill them in")
    is_person, prompt = False, as_name(first(row, "g1_user_prompt", "user_prompt"))
    models: tuple[str, ...]
    if "winner" in row:
        is_person = bool(_PERSON.fullmatch(author))
        if not (is_person or template or _MODEL.fullmatch(author)):
            raise BadRow(
                f"nothing says whether the judge {quoted(author)} is a person or a model. Name a person as "
                "in expert_7, and a model as in gpt4_pair."
            )
        models, said = ("model_a", "model_b"), [_Said(_winner(row, "winner"))]
        texts = _conversations(row, int(turn))
    elif "m1_score" in row:
        # Each answer was graded alone, so there are no orders. FastChat lets any grade beat an unread one.
        is_unread = _UNREAD in (as_number(row["m1_score"]), as_number(row.get("m2_score")))
        models, said = ("model_1", "model_2"), [_Said("" if is_unread else _winner(row, "g1_winner"))]
        one, other = (_shown(each, 1) for each in (prompt, as_name(row.get("g2_user_prompt"))))
        texts = (
            one._replace(answers=one.answers + other.answers) if one.answers and other.answers else _Texts()
        )
    elif "g1_winner" in row:
        # Both winners name the model, not the place in which it was shown.
        models, texts = ("model_1", "model_2"), _shown(prompt, 2)
        said = [
            _Said(_winner(row, f"{game}_winner"), order, row.get(f"{game}_judgment"))
            for game, order in (("g1", "ab"), ("g2", "ba"))
        ]
    elif "score" in row:
        grade = None if as_number(row["score"]) == _UNREAD else row["score"]
        models, said, texts = ("model",), [_Said(grade, reason=row.get("judgment"))], _shown(prompt, 1)
    else:
        raise wrong_format("it has no score and no winner, as an MT-Bench judgment does")
    question, *names = (_name(row, key) for key in ("question_id", *models))
    metadata = {
        "turn": int(turn),
        "time": None if is_person else utc_time(row.get("tstamp")),
        "template": template or None,
        "reference_answer": _reference(prompt),
        "graded_prompt": None if texts.answers else prompt or None,
    }
    author = author if is_person else judge_name("mt-bench", author)
    others = in_our_names({key: value for key, value in row.items() if not _ITS_OWN.fullmatch(key)})
    return _Judgment(
        place, question, int(turn), tuple(names), texts, author, is_person, said, metadata, others
    )


def _name(row: Object, key: str) -> str:
    if found := None if row.get(key) is None else cells.name(row[key]):
        return found
    raise BadRow(f"it has no {key}. Fill it in, or remove the line.")


def _winner(row: Object, key: str) -> str:
    written = as_name(row.get(key)).strip().lower() or "error"
    # As in `tie (bothbad)` and `tie (inconsistent)`.
    if (found := _WINNERS.get(written.partition(" (")[0])) is None:
        raise BadRow(f"its {key} is {quoted(written)}. Write one of {', '.join(_WINNERS)}.")
    return found


def _between(prompt: str, title: str) -> str | None:
    for left, right in (("[", "]"), ("<|", "|>")):
        _, start, rest = prompt.partition(f"{left}The Start of {title}{right}\n")
        text, end, _ = rest.rpartition(f"\n{left}The End of {title}{right}")
        if start and end:
            return text
    return None


def _two_turns(section: str | None, speaker: str) -> list[str] | None:
    """The first question and reply, and the second; or `None` unless each marker is there once."""
    parts = re.split(f"\n\n### (User|{speaker}):\n", "\n" + (section or "").removesuffix("\n"))
    return parts[2::2] if parts[1::2] == ["User", speaker] * 2 else None


def _shown(prompt: str, models: int) -> _Texts:
    """The texts in a prompt that was made from one of FastChat's templates."""
    speakers = ["Assistant A", "Assistant B"][:models]
    if chats := [_between(prompt, f"{each}'s Conversation with User") for each in speakers if "<|" in prompt]:
        turns = list(filter(None, map(_two_turns, chats, speakers)))
        if len(turns) == models:
            return _Texts(tuple(turns[0][::2]), tuple(tuple(each[1::2]) for each in turns))
    titles = [f"{each}'s Answer" for each in (speakers if models > 1 else ["Assistant"])]
    answers = [(text,) for title in titles if (text := _between(prompt, title)) is not None]
    if len(answers) == models and (asked := _QUESTION.search(prompt)):
        return _Texts((prompt[asked.end() :].partition("\n\n[The Start of ")[0],), tuple(answers))
    return _Texts()


def _reference(prompt: str) -> str | None:
    section = _between(prompt, _REFERENCE)
    return turns[-1] if (turns := _two_turns(section, "Reference answer")) else section


def _conversations(row: Object, turn: int) -> _Texts:
    """A vote holds the whole conversations, whichever turn it is on."""
    chats = [listed(row.get(key), "conversations") for key in ("conversation_a", "conversation_b")]

    def said(chat: list[Object], role: str) -> tuple[str, ...]:
        return tuple(as_name(each.get("content")) for each in chat if each.get("role") == role)[:turn]

    questions, answers = said(chats[0], "user"), tuple(said(each, "assistant") for each in chats)
    return _Texts(questions, answers) if questions and all(answers) else _Texts()


def pair_texts(
    questions: Sequence[str], answers_a: Sequence[str], answers_b: Sequence[str]
) -> dict[str, str]:
    """Each model's earlier replies stay in its own output, so that they move with it when the order swaps."""
    if len(questions) == 1:
        return {"input": questions[0], "output_a": answers_a[0], "output_b": answers_b[0]}
    names = ["first message", "second message", *(f"message {at + 1}" for at in range(2, len(questions)))]
    before = "first" if len(questions) == 2 else "others"
    asked = [f"[{name.capitalize()}]\n{text}" for name, text in zip(names, questions, strict=True)]
    asked.append(
        f"[Compare the replies to the {names[-1]}. The replies to the {before} are there as context.]"
    )
    replies = {
        key: "\n\n".join(f"[Reply to the {name}]\n{text}" for name, text in zip(names, own, strict=False))
        for key, own in (("output_a", answers_a), ("output_b", answers_b))
    }
    return {"input": "\n\n".join(asked), **replies}


def _fields(models: tuple[str, ...], texts: _Texts) -> Object:
    if len(models) == 2:
        systems = {"system_a": models[0], "system_b": models[1]}
        return systems | (pair_texts(texts.questions, *texts.answers) if texts.answers else {})
    if not texts.answers:
        return {"system": models[0]}
    messages = [
        {"role": role, "content": text}
        for turn in zip(texts.questions, texts.answers[0], strict=True)
        for role, text in zip(("user", "assistant"), turn, strict=True)
    ]
    return {
        "system": models[0],
        "input": texts.questions[-1],
        "output": texts.answers[0][-1],
        "messages": messages if len(texts.questions) > 1 else None,
    }


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    judgments: list[_Judgment] = []
    yield from each_read(documents, lambda place, row: judgments.append(_judgment(place, row)))
    met = {each.models for each in judgments}
    runs: dict[str, list[_Run]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for given in judgments:
        # Votes on one pair must meet in one run, whichever model each voter saw first.
        is_swapped = given.models[::-1] in met and given.models > given.models[::-1] and given.can_swap
        each = given.swapped() if is_swapped else given
        own = runs["__".join((each.question, *each.models, str(each.turn)))]
        run = next((run for run in own if _has_room(run, each)), None)
        if run is None:
            own.append(run := _Run(each.texts))
            counts["again"] += len(own) > 1
        counts.update(swapped=is_swapped, revoted=each.author in run.judgments)
        counts["unread"] += bool(each.metadata["graded_prompt"])
        run.texts = run.texts if run.texts.answers else each.texts
        run.judgments[each.author] = each
    yield from _notes(counts)
    rubrics = {1: _GRADE, 2: "pairwise" if any(len(each) == 1 for each in met) else None}
    if grades := [as_number(each.said[0].value) or 0 for each in judgments if len(each.models) == 1]:
        # The prompt asks for 1 to 10, and judges do answer 8.5.
        yield Definition(_GRADE, "higher", "1.0..10.0" if any(each % 1 for each in grades) else "1..10")
    judges = {(len(each.models), each.author) for each in judgments if not each.is_person}
    for name, own in runs.items():
        for number, run in enumerate(own, 1):
            yield from _rows(name if number == 1 else f"{name}#{number}", run, rubrics, sorted(judges))


def _has_room(run: _Run, judgment: _Judgment) -> bool:
    """FastChat appends to its file and averages every line, so a judge's second line is another run."""
    is_same = run.texts == judgment.texts or not (run.texts.answers and judgment.texts.answers)
    return is_same and (judgment.is_person or judgment.author not in run.judgments)


def _notes(counts: Counter[str]) -> Iterator[Note]:
    meanings = {
        "again": "Read as further runs, as they judge an answer again or a changed one: {}.",
        "swapped": "Turned round, so that two models keep their slots, in the order of their names: {}.",
        "revoted": "Left out, as the same person voted on the pair again: {}.",
        "unread": "Without question and answers, as the prompt is not one of FastChat's: {}. The prompt is "
        "the metadata graded_prompt.",
    }
    return (
        Note(text.format(counted(counts[key], "judgment"))) for key, text in meanings.items() if counts[key]
    )


def _rows(
    run_id: str, run: _Run, rubrics: dict[int, str | None], judges: list[tuple[int, str]]
) -> Iterator[ImportedRow]:
    head, *_ = own = list(run.judgments.values())
    given = [part for each in own[::-1] for part in (each.others, each.metadata)]
    given.append({"id": run_id, "task": head.question, **_fields(head.models, run.texts)})
    yield ImportedRow("run", head.place, {k: v for part in given for k, v in part.items() if v is not None})
    about = {"id": run_id, "rubric": rubrics[len(head.models)]}
    for each in own:
        for value, order, reason in each.said:
            if each.is_person:
                yield ImportedRow("label", each.place, about | {"rater": each.author, "label": value})
            else:
                said = {"judge": each.author, "verdict": value, "order": order, "reason": reason}
                yield ImportedRow("verdict", each.place, about | said)
    # A folder may hold both kinds of judgment.
    for kind, judge in (each for each in judges if each[0] != len(head.models)):
        said = {"rubric": rubrics[kind], "judge": judge, "verdict": Status.NOT_APPLICABLE.value}
        yield ImportedRow("verdict", head.place, about | said)


IMPORTER = Importer(
    "mt-bench",
    _read,
    _recognises,
    reads_tables=True,
    implied_maps={
        "judge": ("score", "g1_winner", "g2_winner"),
        "verdict": ("score", "g1_winner", "g2_winner", "winner"),
        "rater": ("judge",),
        "label": ("winner",),
        "task": ("question_id",),
        "system": ("model",),
        "system_a": ("model_1",),
        "system_b": ("model_2",),
    },
)
