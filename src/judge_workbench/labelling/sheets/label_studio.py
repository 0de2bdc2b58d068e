"""A blank sheet as Label Studio's tasks, and the labelling config that shows them."""

import json
import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judge_workbench.labelling.sheets.blank import STEP_LABELS, Blank

_STYLE = ".lsf-htx-richtext { white-space: pre-wrap; }"


def as_tasks(blank: Blank) -> bytes:
    keys, guide = _keys(blank), "\n\n".join(blank.guide)
    tasks = [
        {
            # The CSV and JSON-MIN exports put Label Studio's own number in `id`.
            "data": {"id": each.id, "run_id": each.id, "draw": each.draw, "position": each.position}
            | {keys[name]: text for name, text in each.texts.items()}
            | {"guide": guide}
        }
        for each in blank.items
    ]
    return json.dumps(tasks, ensure_ascii=False, indent=1).encode(errors="replace") + b"\n"


def as_config(blank: Blank) -> bytes:
    """Every text is in the tasks' data and is shown by `Text`, which, unlike `HyperText`, takes no markup."""
    view = Element("View")
    SubElement(view, "Style").text = _STYLE
    panel = SubElement(SubElement(view, "Collapse"), "Panel", value="Rubric")
    SubElement(panel, "Text", name="guide", value="$guide")
    target = "guide"
    for target in _keys(blank).values():
        SubElement(view, "Header", value=target)
        SubElement(view, "Text", name=target, value=f"${target}")
    SubElement(view, "Header", value="label")
    answer = {"name": "label", "toName": target, "required": "true"}
    if blank.choices:
        choices = SubElement(view, "Choices", answer, choice="single-radio", showInline="true")
        # Left to itself, Label Studio would put the grade 0 on the key 1.
        are_keys = all(re.fullmatch("[0-9]", each) for each in blank.choices[:-1])
        for each in blank.choices:
            SubElement(choices, "Choice", {"value": each} | ({"hotkey": each[0]} if are_keys else {}))
    else:
        low, high = map(str, blank.scale.levels)
        SubElement(view, "Number", answer, min=low, max=high, step="any")
    for name in [*[STEP_LABELS] * blank.has_steps, "note"]:
        SubElement(view, "TextArea", name=name, toName=target, placeholder=name, maxSubmissions="1")
    indent(view)
    return tostring(view, encoding="unicode").encode() + b"\n"


def _keys(blank: Blank) -> dict[str, str]:
    """Names that `$name` can refer to."""
    return {
        name: name if re.fullmatch(r"[a-z]\w*", name, re.ASCII) else f"text_{at}"
        for at, name in enumerate(blank.items[0].texts, start=1)
    }
