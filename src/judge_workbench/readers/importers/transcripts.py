"""Requests and responses of model APIs as people log them, and bare lists of messages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from judge_workbench.errors import InputError
from judge_workbench.readers.columns import column_key, is_about_ratings, usual_field
from judge_workbench.readers.conversation import exchanges
from judge_workbench.readers.conversation.exchanges import alternatives_in, is_messages, run_fields
from judge_workbench.readers.conversation.messages import role_of
from judge_workbench.readers.importers.importer import Document, ImportedRow, Importer, Item, Note, Problem
from judge_workbench.readers.values import Object, as_list, as_name, as_object, first

_THREAD_KEYS = ("conversation_id", "thread_id", "session_id")
_UNKNOWN = (
    "it is not a message, a list of messages, a request or a response, as the others are. "
    "Remove it, or put it in a file of its own."
)
_OUT_OF_TURN = (
    "requests and responses don't take turns here, as when calls overlap, so nothing shows which request "
    'this response answers. Log each call on one line, as {"request": ..., "response": ...}.'
)


@dataclass(slots=True)
class _Exchange:
    place: str
    request: Object | None
    response: Object | None
    columns: Object = field(default_factory=dict)
    """Whatever else the log says of it."""


def _recognises(data: Any) -> bool:
    return exchanges.is_lone_message(data) or is_messages(data) or exchanges.is_logged_call(data)


def _read(documents: Iterable[Document]) -> Iterator[Item]:
    found: list[_Exchange] = []
    threads: dict[tuple[str, str], list[Any]] = {}
    for place, data in documents:
        thread = _thread(place, as_object(data))
        # Anthropic's response is also a message, and people append it to their list as it is.
        if exchanges.is_lone_message(data) and (thread in threads or not exchanges.is_logged_call(data)):
            if thread not in threads:
                threads[thread] = []
                found.append(_Exchange(place, {"messages": threads[thread]}, None, {"id": thread[1] or None}))
            threads[thread].append(data)
        elif is_messages(data):
            found.append(_Exchange(place, {"messages": data}, None))
        elif (each := _Exchange(place, *exchanges.split(as_object(data)))).request or each.response:
            found.append(each)
        else:
            yield Problem(place, _UNKNOWN)
    yield from _items(_joined(found))


def _thread(place: str, message: Object) -> tuple[str, str]:
    """Lone messages are one conversation for each file, unless they name their own."""
    return place.rpartition(", ")[0] or place, as_name(first(message, *_THREAD_KEYS))


def _joined(found: list[_Exchange]) -> list[_Exchange]:
    """Each lone response with its request: the one with its `custom_id`, or else the one that is waiting."""
    requests = {_id(each): each for each in found if each.response is None and _id(each)}
    kept: list[_Exchange] = []
    waiting: list[_Exchange] = []
    took_a_turn = False
    for each in found:
        asked = None
        if _id(each):
            asked = requests.get(_id(each)) if each.request is None else None
        elif _lacks_question(each):
            if len(waiting) > 1 or (took_a_turn and not waiting):
                raise InputError(f"{each.place}: {_OUT_OF_TURN}")
            asked = waiting.pop() if waiting else None
            took_a_turn = asked is not None
        elif _awaits_response(each):
            waiting.append(each)
        if asked and asked.response is None:
            asked.response, asked.columns = each.response, _given(asked.columns) | _given(each.columns)
        else:
            kept.append(each)
    return kept


def _lacks_question(exchange: _Exchange) -> bool:
    names = map(column_key, _given(exchange.columns))
    return exchange.request is None and all((usual_field(name) or name) != "input" for name in names)


def _awaits_response(exchange: _Exchange) -> bool:
    """A bare list of messages that ends with the assistant's is a whole conversation."""
    if exchange.request is None or exchange.response is not None:
        return False
    messages = as_list(exchange.request.get("messages"))
    return not (len(exchange.request) == 1 and messages and role_of(messages[-1]) == "assistant")


def _given(columns: Object) -> Object:
    """A judge's null stays, as it is a judgement that failed."""
    return {
        name: value
        for name, value in columns.items()
        if value is not None or is_about_ratings(column_key(name))
    }


def _id(exchange: _Exchange) -> str:
    return as_name(exchange.columns.get("id"))


def _items(found: list[_Exchange]) -> Iterator[Item]:
    response_ids = Counter(as_name((each.response or {}).get("id")) for each in found)
    for each in found:
        columns = {column_key(name): value for name, value in _given(each.columns).items()}
        response_id = as_name((each.response or {}).get("id"))
        if response_id and response_ids[response_id] == 1:
            columns.setdefault("id", response_id)
        yield ImportedRow("run", each.place, run_fields(each.request, each.response) | columns)
    if several := sum(len(alternatives_in(each.response)) > 1 for each in found):
        yield Note(f"Responses with several answers, of which the first was read: {several:,}.")
    if unasked := sum(map(_lacks_question, found)):
        yield Note(
            f"Responses without their request, and so with no input: {unasked:,}. "
            "For a batch, give its input file too."
        )


IMPORTER = Importer("transcripts", _read, _recognises, has_users_columns=True)
