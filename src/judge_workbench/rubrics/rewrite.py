"""Write a rubric's YAML again with some keys changed, leaving the rest and its comments as they were."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import yaml

from judge_workbench.documents import read_yaml
from judge_workbench.errors import InputError
from judge_workbench.records import Scale
from judge_workbench.rubrics.rubric import Example, Rubric, parse_rubric

UNKNOWN_CONSTRUCT = "Whatever the recorded judge was asked. Describe it before a model judges by this file."
_COMMENTS = {
    "thresholds": "# A judge's own pass mark, which re-maps its verdicts. `pass_at` stays people's.\n",
    "tuned": "# Written by `judge tune`. `judge calibrate` leaves out these dev tasks, given as hashes.\n",
}


class _Readable(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML takes these for line breaks, unless they are escaped.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        # Rubrics read every scalar as text, so a plain number needs no quotes.
        tag = "int" if re.fullmatch("0|[1-9][0-9]{0,8}", text) else "str"
        return self.represent_scalar(f"tag:yaml.org,2002:{tag}", text, style)


_Readable.add_representer(str, _Readable.represent_text)


def rewritten(source: str, changes: dict[str, Any]) -> str:
    """`source` with these top-level keys set, or removed where the value is `None`."""
    merged = {**read_yaml(source, "").data, **changes}
    whole = _dump({key: value for key, value in merged.items() if value is not None})
    try:
        for key, value in changes.items():
            source = _spliced(source, key, "" if value is None else _dump({key: value}))
        if read_yaml(source, "").data == read_yaml(whole, "").data:
            return source
    except InputError:
        pass
    # Its keys don't each start a line, as in JSON.
    return whole


def reworded(
    rubric: Rubric, instructions: str | None = None, more_examples: Sequence[Example] = ()
) -> Rubric:
    """The rubric as its new file will read, so that what is scored is what is written."""
    changes: dict[str, Any] = {"instructions": f"{instructions}\n"} if instructions else {}
    if more_examples:
        added = [
            {"run": each.run, **({"reason": each.reason} if each.reason else {}), "verdict": each.verdict}
            for each in more_examples
        ]
        changes["examples"] = [*read_yaml(rubric.source, "").data.get("examples", []), *added]
    return _reread(rubric, changes)


def spelt_out(rubric: Rubric) -> Rubric:
    """With the name that it took from its file, and what it took from flags, in its source."""
    changes: dict[str, Any] = {} if "name" in read_yaml(rubric.source, "").data else {"name": rubric.name}
    written = parse_rubric(rubric.source, f"{rubric.name}.yaml").scale
    if written.pass_at != rubric.scale.pass_at:
        changes["pass_at"] = rubric.scale.pass_at
    if written.direction != rubric.scale.direction:
        changes["lower_is_better"] = rubric.scale.direction == "lower" or None
    return _reread(rubric, changes)


def bare_rubric(name: str, scale: Scale) -> Rubric:
    """A rubric to hold a threshold, for recorded verdicts that came with a scale and a pass mark alone."""
    levels = {str(level): f"The grade {level}." for level in scale.levels}
    ends = dict(zip(("min", "max"), scale.levels, strict=False))
    source = {
        "format": 1,
        "name": name,
        "version": 1,
        "construct": UNKNOWN_CONSTRUCT,
        "fields": ["output"],
        "scale": {"type": scale.kind, **(ends if scale.kind == "interval" else {"levels": levels})},
        **({"lower_is_better": True} if scale.direction == "lower" else {}),
        "pass_at": scale.pass_at,
    }
    return parse_rubric(_dump(source), f"A rubric for {name}")


def next_version(version: str) -> str:
    """
    >>> [next_version(each) for each in ("1", "2.9", "draft")]
    ['2', '2.10', 'draft-2']
    """
    raised, count = re.subn("[0-9]{1,9}$", lambda last: str(int(last[0]) + 1).zfill(len(last[0])), version)
    return raised if count else f"{version}-2"


def _reread(rubric: Rubric, changes: dict[str, Any]) -> Rubric:
    found = parse_rubric(rewritten(rubric.source, changes), f"{rubric.name}.yaml")
    return replace(found, read_as=rubric.read_as)


def _dump(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=100)


def _spliced(source: str, key: str, text: str) -> str:
    starts = {path[0]: line - 1 for path, line in read_yaml(source, "").lines.items() if len(path) == 1}
    if key not in starts:
        return f"{source.rstrip()}\n\n{_COMMENTS.get(key, '')}{text}" if text else source
    lines, start = source.splitlines(keepends=True), starts[key]
    end = min((line for line in starts.values() if line > start), default=len(lines))
    # Blank lines and comments at the end belong to the next key.
    while end > start + 1 and (not lines[end - 1].strip() or lines[end - 1].startswith("#")):
        end -= 1
    before = "".join(lines[:start])
    return (before if text else before.removesuffix(_COMMENTS.get(key, ""))) + text + "".join(lines[end:])
