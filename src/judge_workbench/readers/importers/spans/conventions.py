"""A span's meaning: by its own fields, or under the GenAI conventions, OpenInference or a framework's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from judge_workbench.readers.conversation.exchanges import token_counts, usage_in
from judge_workbench.readers.importers.spans import content
from judge_workbench.readers.importers.spans.content import events_of, is_message_event
from judge_workbench.readers.importers.spans.span import (
    Event,
    Kind,
    PlatformFields,
    RawSpan,
    Score,
    Span,
    attributes_of,
    nanoseconds,
    numbered,
)
from judge_workbench.readers.values import Object, as_amount, as_list, as_name, as_object, decoded, first

_KIND_KEYS = (
    *("langfuse.observation.type", "langsmith.span.kind", "ai.operationId"),
    *("gen_ai.operation.name", "traceloop.span.kind", "llm.request.type"),
)
_MODEL_CALLS = ("llm", "generation", "chat", "completion", "text_completion", "generate_content", "call_llm")
_TASKS = ("agent", "chain", "workflow", "task", "invoke_agent", "invoke_workflow", "execute_task")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys((*_MODEL_CALLS, "dogenerate", "dostream"), "model"),
    **dict.fromkeys((*_TASKS, "generatetext", "streamtext", "generateobject", "streamobject"), "task"),
    **dict.fromkeys(("tool", "execute_tool", "toolcall"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
    **dict.fromkeys(("reranker", "rerank"), "reranker"),
    **dict.fromkeys(("embedding", "embeddings", "doembed", "embed", "embedmany"), "embedding"),
    "guardrail": "guardrail",
    "evaluator": "evaluator",
}
_MODELS = (
    *("langfuse.observation.model.name", "gen_ai.response.model", "llm.model_name", "ai.response.model"),
    *("gen_ai.request.model", "ai.model.id"),
)
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")
_TOKENS = (
    (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
        "ai.usage.promptTokens",
    ),
    (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
        "ai.usage.completionTokens",
    ),
    ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total"),
)
_COSTS = ("gen_ai.usage.cost", "gen_ai.usage.total_cost", "llm.cost.total", "operation.cost")
_COST_PARTS = (
    "gen_ai.usage.input_cost",
    "gen_ai.usage.output_cost",
    "llm.cost.prompt",
    "llm.cost.completion",
)
_LABELS = {
    "session": (
        *("session.id", "langfuse.session.id", "gen_ai.conversation.id"),
        *("traceloop.association.properties.session_id", "ai.telemetry.metadata.sessionId"),
    ),
    "user": (
        *("user.id", "langfuse.user.id", "enduser.id"),
        *("traceloop.association.properties.user_id", "ai.telemetry.metadata.userId"),
    ),
    "release": ("langfuse.release",),
}
_TAGS = ("tag.tags", "langfuse.trace.tags", "ai.telemetry.metadata.tags")
_ATTRIBUTE_EVENTS = (
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
)
_TRACEBACK = "Traceback (most recent call last)"
_EVALUATION = "gen_ai.evaluation.result"


def is_useful(event: Event) -> bool:
    return is_message_event(event) or event.name in _ATTRIBUTE_EVENTS


def span_of(raw: RawSpan) -> Span:
    attributes = raw.attributes
    for event in raw.events:
        if event.name in _ATTRIBUTE_EVENTS:
            attributes = event.attributes | attributes
    raw = raw._replace(attributes=attributes, events=(*raw.events, *events_of(attributes)))
    span = Span(raw.id, raw.parent, raw.start, raw.end, _kind(raw), failure=_failure(raw))
    span.labels = _labels(raw, span.kind) or None
    if span.kind == "other":
        return span
    stated = raw.stated
    span.name, span.source = raw.name, f"{raw.scope} {raw.name}"
    span.amounts = _amounts(raw, span.kind) or None
    if span.kind == "tool":
        span.name = as_name(first(attributes, *_TOOL_NAMES)) or _tool_name(raw.name)
        span.exchange_id = stated.exchange_id or as_name(first(attributes, *_CALL_IDS))
        content.read_tool(span, raw)
        # Google's ADK sums up parallel calls in a further span, which is no call.
        if span.name in ("(merged tools)", "(merged)"):
            return Span(raw.id, raw.parent, raw.start, raw.end)
    elif span.kind in ("retriever", "reranker"):
        span.passages = content.passages_of(raw)
        query = attributes.get("gen_ai.retrieval.query.text") or content.input_of(raw)
        span.raw_input = as_name(query) or None
    elif span.kind in ("model", "task"):
        span.model = stated.model or as_name(first(attributes, *_MODELS))
        span.exchange_id = stated.exchange_id or as_name(attributes.get("gen_ai.response.id"))
        span.first_token_s = stated.first_token_s
        if span.first_token_s is None:
            span.first_token_s = as_amount(attributes.get("gen_ai.response.time_to_first_chunk"))
        content.read_conversation(span, raw)
    return span


def _kind_named(word: Any) -> Kind | None:
    return _KINDS.get(as_name(word).rpartition(".")[2].lower())


def _kind(raw: RawSpan) -> Kind:
    attributes = raw.attributes
    # A platform files OpenInference's kinds under fewer of its own.
    if kind := _kind_named(attributes.get("openinference.span.kind")) or raw.stated.kind:
        return kind
    for key in _KIND_KEYS:
        if key in attributes and (kind := _kind_named(attributes[key])):
            return kind
    if first(attributes, "gen_ai.tool.name", "ai.toolCall.name"):
        return "tool"
    unnamed = "gen_ai.operation.name" not in attributes
    names_a_model = raw.stated.model or first(attributes, *_MODELS)
    if unnamed and (names_a_model or any(key.startswith("gen_ai.prompt.0") for key in attributes)):
        return "model"
    if unnamed and any(map(is_message_event, raw.events)) and "all_messages_events" not in attributes:
        return "model"
    has_content = content.input_of(raw) is not None or content.output_of(raw) is not None
    return "task" if has_content or _amounts(raw, "task") else "other"


def _tool_name(span_name: str) -> str:
    return span_name.removeprefix("execute_tool ").removeprefix("tools/call ").removesuffix(".tool")


def _failure(raw: RawSpan) -> str | None:
    """An exception on a span that didn't fail was caught there, so it only words a failure."""
    if raw.failure is None:
        return None
    thrown = next((each.attributes for each in reversed(raw.events) if each.name == "exception"), {})
    kind = as_name(raw.attributes.get("error.type") or thrown.get("exception.type"))
    message = (raw.failure or as_name(thrown.get("exception.message"))).partition(_TRACEBACK)[0].strip()
    return message if kind.rpartition(".")[2] in message else f"{kind}: {message}".removesuffix(": ")


def _amounts(raw: RawSpan, kind: Kind) -> dict[str, float]:
    """Embeddings add to the cost, but their tokens are not the model's."""
    attributes, found = raw.attributes, dict[str, float]()
    if kind != "embedding":
        usage = raw.stated.usage or attributes.get("langfuse.observation.usage_details")
        found |= _tokens(usage) or token_counts(*(first(attributes, *keys) for keys in _TOKENS))
    cost = attributes.get("langfuse.observation.cost_details") if raw.stated.cost is None else raw.stated.cost
    details = as_object(decoded(cost)) if as_amount(cost) is None else {"total": cost}
    total = as_amount(first(details, "total") or first(attributes, *_COSTS))
    given = details.values() or [attributes.get(key) for key in _COST_PARTS]
    parts = [cost for each in given if (cost := as_amount(each)) is not None]
    # The price of only the prompt, or of only the answer, is not the call's cost.
    if total is not None or len(parts) >= (1 if details or kind == "embedding" else 2):
        found["cost_usd"] = sum(parts) if total is None else total
    return found


def _tokens(usage: Any) -> dict[str, int]:
    details = as_object(decoded(usage))
    if not details.keys() & {"input", "output", "total"}:
        return usage_in({"usage": details})
    # Langfuse counts each token once: `input_cached_tokens` are not among `input`.
    sides = [
        [count for name, each in details.items() if side in name and (count := as_amount(each)) is not None]
        for side in ("input", "output")
    ]
    read, written = (sum(side) if side else None for side in sides)
    total = as_amount(details.get("total"))
    if total is not None and (read or 0) + (written or 0) > total:
        read, written = details.get("input"), details.get("output")
    return token_counts(read, written, total)


def _labels(raw: RawSpan, kind: Kind) -> Object:
    """The session is often on the web request's span alone, whose service is not the model's."""
    found: Object = {label: as_name(first(raw.attributes, *keys)) for label, keys in _LABELS.items()}
    found["tags"] = _tags_of(first(raw.attributes, *_TAGS))
    if kind != "other" and not raw.service.startswith("unknown_service"):
        found["service"] = raw.service
    return {label: value for label, value in found.items() if value} | (raw.stated.labels or {})


def _tags_of(given: Any) -> list[str]:
    """Tags with values are written `key=value`."""
    tags = decoded(given)
    if isinstance(tags, dict):
        return [f"{key}={value}" for key, value in tags.items()]
    return [name for tag in as_list(tags) if (name := as_name(tag))]


def annotations_in(raw: RawSpan) -> list[Object]:
    """OpenInference's annotations and evaluations, and GenAI's evaluation events, under Phoenix's names."""
    found = [
        _last_words(event.attributes)
        | {
            "name": event.attributes.get("gen_ai.evaluation.name"),
            "score": event.attributes.get("gen_ai.evaluation.score.value"),
            "error": event.attributes.get("error.type"),
            "response": event.attributes.get("gen_ai.response.id"),
            "time": event.time,
        }
        for event in raw.events
        if event.name == _EVALUATION
    ]
    if any(key.startswith(("annotations", "evaluations", "trace.")) for key in raw.attributes):
        names = ("annotations", "evaluations", "trace.annotations", "trace.evaluations")
        found += [_last_words(item) for name in names for item in numbered(raw.attributes, name)]
    return found


def _last_words(attributes: Object) -> Object:
    return {key.rpartition(".")[2]: value for key, value in attributes.items()}


def annotation_of(annotation: Object) -> Score:
    """Its label, or else its score. Phoenix's evaluators label a reply that they can't read NOT_PARSABLE."""
    kind, reason = as_name(annotation.get("annotator_kind")).lower(), as_name(annotation.get("explanation"))
    # The same person is `px-app:` and their id where an export has only the annotation's identifier.
    named = as_name(annotation.get("identifier")).removeprefix("px-app:")
    by = (as_name(annotation.get("user_id")) if kind == "human" else "") or named or kind or "evaluation"
    value = annotation.get("score") if annotation.get("label") in (None, "") else annotation["label"]
    failed = bool(annotation.get("error")) or value == "NOT_PARSABLE" or (value is None and not reason)
    return Score(
        as_name(annotation.get("name")),
        by,
        kind == "human",
        None if failed else value,
        reason or as_name(annotation.get("error")),
        response=as_name(annotation.get("response")),
        failed=failed,
    )


def scores_of(raw: RawSpan) -> list[Score]:
    return [
        annotation_of(each)._replace(time=nanoseconds(each.get("time"), 1) or 0, trace=raw.trace, span=raw.id)
        for each in annotations_in(raw)
    ]


Where = str | tuple[str, ...] | Callable[[Object], Any]
"""A dotted path such as `metrics.start` or `parents.0`; several, of which the first with a value counts; or
a function of the record."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Names:
    trace: Where
    """The trace's id, which becomes the run's."""
    id: Where = ()
    parent: Where = ()
    name: Where = ()
    """For a tool's span, the tool's name."""
    kind: Where = ()
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """Its words for kinds, in lower case, beyond the usual `llm`, `chain`, `agent`, `tool` and so on."""
    start: Where = ()
    """ISO 8601, or a count since 1970 in any unit; as are `end` and `first_token`."""
    end: Where = ()
    first_token: Where = ()
    input: Where = ()
    """Text, messages, a request or a function's arguments, as they are or as JSON."""
    output: Where = ()
    model: Where = ()
    exchange_id: Where = ()
    """The id of the model's response, or of the tool call."""
    tools: Where = ()
    """The schemas on offer, if they aren't in `input`."""
    usage: Where = ()
    """An object of token counts, under any provider's names or as `input`, `output` and `total`."""
    cost: Where = ()
    """Dollars: a number, or an object with a `total` or with its parts."""
    error: Where = ()
    """Has a value only if the span failed: what went wrong, or `True`."""
    session: Where = ()
    user: Where = ()
    tags: Where = ()
    release: Where = ()
    labels: Mapping[str, Where] = field(default_factory=dict)
    """More for the run's metadata, by the name that it gets there."""
    metadata: Where = ()
    """An object with the user's own keys. That of a span without a parent is the run's."""
    attributes: Where = ()
    """OpenTelemetry's, where the platform kept them. They supply what the fields above lack."""
    scope: Where = ()
    """The instrumentation, by which a call that two of them report is told from two calls."""

    def span(self, record: Object) -> RawSpan:
        def at(where: Where) -> Any:
            return value_at(record, where)

        start, first_token = nanoseconds(at(self.start)), nanoseconds(at(self.first_token))
        parent, word, error = as_name(at(self.parent)), as_name(at(self.kind)).lower(), at(self.error)
        named = {"session": self.session, "user": self.user, "release": self.release}
        labels: Object = {label: as_name(at(where)) for label, where in named.items()}
        labels |= {"tags": _tags_of(at(self.tags))} | {
            label: at(where) for label, where in self.labels.items()
        }
        own = {} if parent else as_object(decoded(at(self.metadata)))
        stated = PlatformFields(
            self.kinds.get(word) or _kind_named(word),
            at(self.input),
            at(self.output),
            as_name(at(self.model)),
            as_name(at(self.exchange_id)),
            at(self.tools),
            at(self.usage),
            at(self.cost),
            (first_token - start) / 1e9 if start and first_token else None,
            own | {label: value for label, value in labels.items() if value},
        )
        return RawSpan(
            as_name(at(self.trace)),
            as_name(at(self.id)),
            parent,
            as_name(at(self.name)),
            start,
            nanoseconds(at(self.end)),
            attributes_of(at(self.attributes)),
            failure=as_name(error) if error else None,
            scope=as_name(at(self.scope)),
            stated=stated,
        )


def value_at(record: Object, where: Where) -> Any:
    """`None` if there is nothing there."""
    if callable(where):
        return where(record)
    for path in (where,) if isinstance(where, str) else where:
        if (value := _follow(record, path)) is not None:
            return value
    return None


def _follow(value: Any, path: str) -> Any:
    """A key may have dots of its own, and an object on the way may be written as JSON."""
    holder = decoded(value)
    if isinstance(holder, list):
        holder = {str(at): item for at, item in enumerate(holder)}
    if not isinstance(holder, dict):
        return None
    key = path
    while key and key not in holder:
        key = key.rpartition(".")[0]
    if not key:
        return None
    return holder[key] if key == path else _follow(holder[key], path[len(key) + 1 :])
