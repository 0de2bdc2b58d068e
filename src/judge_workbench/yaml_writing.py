"""Write YAML that `documents` reads back as it was given, and edit a user's file without disturbing it."""

import io
import re
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml as pyyaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString, SingleQuotedScalarString

from judge_workbench.documents import as_written, read_yaml, scalar_text
from judge_workbench.errors import InputError

_WIDTH = 100


class _AllText(VersionedResolver):
    """Every scalar is text, so `yes`, `null` and `1.10` are written again as they were."""

    versioned_resolver: Any = {}


def to_yaml(data: Mapping[str, Any]) -> str:
    """
    >>> print(to_yaml({"pass_at": 3, "levels": ["no", "maybe"]}), end="")
    pass_at: 3
    levels:
      - 'no'
      - maybe
    """
    text = _dump(_styled(data))
    # Some texts don't survive being folded, or written without quotes.
    return text if _reads_as(text, data) else _dump(as_written(data), quoted=True)


def edited(source: str, changes: Mapping[str, Any], comments: Mapping[str, str] = {}) -> str:
    """`source` with these top-level keys set, or removed where the value is `None`.

    A changed key makes a round trip that keeps the comments, order and quotes inside it. The others are
    copied, since a round trip would wrap their long lines anew. A key that is added gets its `comments`,
    and one that is removed leaves the user's own behind.

    >>> print(edited("a: 1  # why\\nb: [x, 'y']\\n", {"a": 2, "b": ["x", "y", "z"]}), end="")
    a: 2  # why
    b: [x, 'y', z]
    """
    merged, text = {**read_yaml(source, "").data, **changes}, source
    wanted = {key: value for key, value in merged.items() if value is not None}
    with suppress(InputError):
        for key, value in changes.items():
            text = _with_key(text, key, value, comments.get(key, ""))
    # Lines can't be spliced where keys don't each start one, as in JSON, or where the file ends in a block.
    return text if _reads_as(text, wanted) else _rewritten(source, wanted)


def _with_key(source: str, key: str, value: object, comment: str) -> str:
    starts = {path[0]: line - 1 for path, line in read_yaml(source, "").lines.items() if len(path) == 1}
    if key not in starts:
        return source if value is None else f"{source.rstrip()}\n\n{comment}{to_yaml({key: value})}"
    lines, start = source.splitlines(keepends=True), starts[key]
    end = min((line for line in starts.values() if line > start), default=len(lines))
    # Blank lines and comments at the end belong to the next key.
    while end > start + 1 and (not lines[end - 1].strip() or lines[end - 1].startswith("#")):
        end -= 1
    before, entry, after = ("".join(part) for part in (lines[:start], lines[start:end], lines[end:]))
    if value is None:
        return before.removesuffix(comment) + "".join(_comments(entry)) + after
    return before + _rewritten(entry, {key: value}) + after


def _rewritten(source: str, data: Mapping[str, Any]) -> str:
    """`data` in the layout of `source`. A comment that loses its place goes to the top."""
    text = ""
    with suppress(YAMLError):
        text = _dump(_updated(_round_trip().load(source), data))
    text = text if _reads_as(text, data) else to_yaml(data)
    lost = Counter(_comments(source)) - Counter(_comments(text))
    return "".join(lost.elements()) + text


def _comments(text: str) -> list[str]:
    """PyYAML's scanner skips comments, so they are found in what lies between its scalars."""
    outside, start = [], 0
    with suppress(pyyaml.YAMLError):
        for token in pyyaml.scan(text):
            if isinstance(token, pyyaml.ScalarToken):
                first, end = token.start_mark.index, token.end_mark.index
                header = text[first:end].partition("\n")[0] + "\n" if token.style in ("|", ">") else ""
                outside.append(text[start:first] + header)
                start = end
    return [f"{each.rstrip()}\n" for each in re.findall("#.*", "".join(outside) + text[start:])]


def _updated(old: Any, new: Any) -> Any:
    """`new`, made of the parts of `old` that stay, with their comments and quotes."""
    if isinstance(old, dict) and old and isinstance(new, Mapping):
        for key in [each for each in old if each not in new]:
            del old[key]
        for key, value in new.items():
            old[key] = _updated(old.get(key), value)
        return old
    written = as_written(new)
    if isinstance(old, list) and old and isinstance(new, list) and old == written[: len(old)]:
        old.extend(map(_styled, new[len(old) :]))
        return old
    return old if old == written else _styled(new)


def _styled(data: object) -> Any:
    """With every scalar as text, in the style that reads best."""
    if isinstance(data, Mapping):
        return {_styled(scalar_text(key)): _styled(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_styled, data))
    if not isinstance(data, str):
        return scalar_text(data)
    # YAML takes these for line breaks, unless they are escaped.
    if re.search("[\x85\u2028\u2029]", data):
        return DoubleQuotedScalarString(data)
    if "\n" in data:
        return LiteralScalarString(data)
    # Other tools would read `no` or `007` as something else. A version or a grade needs no quotes.
    tag = pyyaml.resolver.Resolver().resolve(pyyaml.ScalarNode, data, (True, False))  # type: ignore[no-untyped-call]
    is_clear = tag == pyyaml.resolver.Resolver.DEFAULT_SCALAR_TAG or re.fullmatch("0|[1-9][0-9]{0,8}", data)
    return str(data) if is_clear else SingleQuotedScalarString(data)


def _round_trip() -> YAML:
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _AllText, True, _WIDTH
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _dump(data: Any, *, quoted: bool = False) -> str:
    yaml, text = _round_trip(), io.StringIO()
    if quoted:
        yaml.default_style, yaml.width = '"', sys.maxsize  # type: ignore[assignment]
    yaml.dump(data, text)
    # No key could follow the mark that ends a document.
    whole = re.sub(r"(?<=\n)\.\.\.\n\Z", "", text.getvalue())
    # ruamel.yaml leaves a space where it folds a line. One inside a block is the user's, and stays.
    trimmed = re.sub(r"(?<=\S) $", "", whole, flags=re.MULTILINE)
    return trimmed if _reads_as(trimmed, data) else whole


def _reads_as(text: str, data: Mapping[str, Any]) -> bool:
    try:
        return bool(read_yaml(text, "").data == as_written(data))
    except InputError:
        return False
