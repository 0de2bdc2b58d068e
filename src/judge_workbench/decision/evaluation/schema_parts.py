"""Short ways to write JSON Schema."""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
NUMBER: Schema = {"type": "number"}
COUNT: Schema = {"type": "integer", "minimum": 0}
DATE: Schema = {"type": "string", "format": "date", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}


def one_of(*values: str) -> Schema:
    return {"enum": list(values)}


def or_null(schema: Schema) -> Schema:
    if "enum" in schema:
        return schema | {"enum": [*schema["enum"], None]}
    return schema | {"type": [schema["type"], "null"]}


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def map_of(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def record(optional: tuple[str, ...] = (), **properties: Schema) -> Schema:
    """Other keys are allowed, so that a later version can say more."""
    required = [key for key in properties if key not in optional]
    return {"type": "object", "required": required, "properties": properties}


def closed(schema: Schema) -> Schema:
    """A misspelt key would hide what is under it, so the user's own keys start with `x-`."""
    return schema | {"additionalProperties": False, "patternProperties": {"^x-": {}}}


def about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}
