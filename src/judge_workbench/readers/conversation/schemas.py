"""The tools that a request offers to a model."""

from typing import Any

from judge_workbench.readers.values import Object, as_list, as_name, as_object, decoded, first, objects
from judge_workbench.records.transcript import name_and_schema

_LIST_TOOLS = ("mcp_list_tools", "tool_search_output", "additional_tools")
_RUN_BY_THE_PROVIDER = ("mcp_call", "mcp_tool_use", "server_tool_use", "video_metadata_call")


def tools_in(payload: Object) -> list[Object]:
    holder = as_object(first(payload, "config", "toolConfig"))
    return tools_of(first(payload, "tools", "functions") or holder.get("tools"))


def tools_of(given: Any) -> list[Object]:
    """Tool schemas, each as it was written, but out of namespaces and Gemini's and Bedrock's wrappers."""
    found = []
    for tool in objects([decoded(each) for each in as_list(decoded(given))]):
        if declared := first(tool, "function_declarations", "functionDeclarations"):
            found += [_from_gemini(each) for each in objects(declared)]
        elif spec := as_object(tool.get("toolSpec")):
            found.append(spec | {"inputSchema": as_object(spec.get("inputSchema")).get("json")})
        else:
            found.append(tool if tool.keys() & {"name", "function", "type"} else _built_in(tool))
    return out_of_namespaces([tool for tool in found if name_of_tool(tool)])


def out_of_namespaces(tools: list[Object]) -> list[Object]:
    """A call names the tool, and not the namespace that holds it."""
    if not any(map(_is_namespace, tools)):
        return tools
    inner = (objects(tool["tools"]) if _is_namespace(tool) else [tool] for tool in tools)
    return _one_a_name([tool for each in inner for tool in each if name_of_tool(tool)])


def with_provided(tools: list[Object], items: list[Object]) -> list[Object]:
    """The offered tools, and those that the provider added on the way, such as an MCP server's."""
    if not tools:
        # What was offered is unknown, and a part of it would make the other calls look invented.
        return tools
    parts = [part for item in items for part in (item, *objects(item.get("content")))]
    lists = (tools_of(part.get("tools")) for part in parts if part.get("type") in _LIST_TOOLS)
    listed = [tool for each in lists for tool in each]
    found = _one_a_name(tools + listed) if listed else tools
    ran = [
        as_name(part.get("name")) or part["type"].removesuffix("_call")
        for part in parts
        if part.get("type") in _RUN_BY_THE_PROVIDER
    ]
    known = {name_and_schema(tool)[0] for tool in found} if ran else set()
    unlisted = [{"name": name} for name in dict.fromkeys(ran) if name not in known]
    return found + unlisted if unlisted else found


def _is_namespace(tool: Object) -> bool:
    return tool.get("type") == "namespace" and "tools" in tool


def _one_a_name(tools: list[Object]) -> list[Object]:
    """Two namespaces or servers may each have a `search`, and a call may then fit either."""
    schemas: dict[str, list[Any]] = {}
    firsts: dict[str, Object] = {}
    for tool in tools:
        name, schema = name_and_schema(tool)
        firsts.setdefault(name, tool)
        if schema not in schemas.setdefault(name, []):
            schemas[name].append(schema)
    return [
        firsts[name]
        if len(own) == 1
        else {"name": name, "parameters": None if None in own else {"anyOf": own}}
        for name, own in schemas.items()
    ]


def name_of_tool(tool: Any) -> str:
    if not isinstance(tool, dict):
        return ""
    if isinstance(inner := first(tool, "function", "custom"), dict):
        name = inner.get("name")
    else:
        # A provider's own tool, such as {"type": "web_search"}, goes by its type.
        name = tool.get("name") or (tool.get("type") != "function" and tool.get("type"))
    return name if isinstance(name, str) else ""


def _built_in(tool: Object) -> Object:
    return {"type": next((name for name, settings in tool.items() if settings is not None), "")}


def _from_gemini(declaration: Object) -> Object:
    schema = first(declaration, "parameters_json_schema", "parametersJsonSchema", "parameters")
    own: Object = {key: declaration[key] for key in ("name", "description") if key in declaration}
    return own if schema is None else own | {"parameters": _as_json_schema(schema)}


def _as_json_schema(schema: Any) -> Any:
    """Gemini spells the types in capitals, and has `nullable` in place of the type `null`."""
    if not isinstance(schema, dict):
        return schema
    found = {key: value for key, value in schema.items() if value is not None and key != "nullable"}
    if isinstance(kind := found.get("type"), str):
        found["type"] = [kind.lower(), "null"] if schema.get("nullable") else kind.lower()
    if isinstance(found.get("properties"), dict):
        found["properties"] = {name: _as_json_schema(each) for name, each in found["properties"].items()}
    if "items" in found:
        found["items"] = _as_json_schema(found["items"])
    if options := found.pop("any_of", None) or found.get("anyOf"):
        found["anyOf"] = [_as_json_schema(each) for each in as_list(options)]
    return found
