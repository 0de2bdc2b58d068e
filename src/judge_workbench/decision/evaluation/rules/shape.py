"""The schema's objections, in words that say what to type."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from functools import reduce
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError

from judge_workbench.decision.evaluation.rules.node import Node, Violation
from judge_workbench.decision.evaluation.schema import SCHEMA
from judge_workbench.errors import quoted

RULE = "schema"

_TYPES = {
    "string": "text in quotes",
    "array": "a list in [ ]",
    "object": "an object in { }",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}


def of_schema(report: Node) -> Iterator[Violation]:
    validator = Draft202012Validator(SCHEMA, format_checker=FormatChecker(["date"]))
    for error in validator.iter_errors(report.value):
        place = reduce(Node.__getitem__, error.absolute_path, report)
        rule: Any = error.validator_value
        if error.validator == "required":
            yield from (place[key].breaks(RULE, "This is missing.") for key in rule if key not in place.value)
        elif error.validator == "additionalProperties":
            yield from _unknown_keys(place, error.schema)
        else:
            yield place.breaks(RULE, f"It is {_shown(place.value)}, and must be {_wanted(error, rule)}.")


def _unknown_keys(place: Node, schema: Any) -> Iterator[Violation]:
    for key in place.value:
        if key not in schema["properties"] and not key.startswith("x-"):
            close = get_close_matches(key[:60].casefold(), schema["properties"], n=1)
            cure = f'Did you mean "{close[0]}"?' if close else "Start a key of your own with x-."
            yield place[key].breaks(RULE, f"There is no such field. {cure}")


def _wanted(error: ValidationError, rule: Any) -> str:
    match error.validator:
        case "type":
            return " or ".join(_TYPES[each] for each in ([rule] if isinstance(rule, str) else rule))
        case "enum":
            return f"one of {', '.join(each or 'null' for each in rule)}"
        case "format" | "pattern":
            return "a real date, as YYYY-MM-DD"
        case "minimum":
            return f"at least {rule}"
        case "minItems" | "maxItems":
            return f"a list of at {'least' if error.validator == 'minItems' else 'most'} {rule}"
    return json.dumps(rule)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else f"a list of {len(value):,}"
    return quoted(value, 40) if isinstance(value, str) else json.dumps(value)[:40]
