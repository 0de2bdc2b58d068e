"""A gate's outcome as JUnit XML, in which whatever blocks a release shows red."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judge_workbench.errors import printable
from judge_workbench.report.gate import Gate, Outcome, about_the_runs, recorded, sample, status_word

# XML has no way to write these, even escaped.
_FORBIDDEN = re.compile("[\ud800-\udfff\ufffe\uffff]")
_COUNTED_AS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


def junit_xml(outcome: Outcome) -> bytes:
    """A failed hard gate is a failure, an inconclusive one an error. A target not met is skipped."""
    marks = [_mark(each) for each in outcome["gates"]]
    totals = {"tests": str(len(marks))} | {name: str(marks.count(mark)) for mark, name in _COUNTED_AS.items()}
    root = Element("testsuites", {key: totals[key] for key in ("tests", "failures", "errors")})
    suite = SubElement(root, "testsuite", {"name": "judge gate", **totals, "time": "0"})
    seen: list[str] = []
    for gate, mark in zip(outcome["gates"], marks, strict=True):
        name = gate["policy"]["name"] or f"{gate['name']}: {gate['rule']}"
        seen.append(name)
        # CI systems keep only one of the tests that share a name.
        name += f" ({seen.count(name)})" * (seen.count(name) > 1)
        group = "gates.hard" if gate["hard"] else "gates.targets"
        case = SubElement(suite, "testcase", name=_text(name), classname=group, time="0")
        if mark:
            message = _text(f"{status_word(gate)}: {gate['reason']}")
            kind = {"type": gate["status"]} if gate["hard"] else {}
            SubElement(case, mark, {"message": message, **kind}).text = _details(gate)
        else:
            SubElement(case, "system-out").text = _details(gate)
    SubElement(suite, "system-out").text = _text(about_the_runs(outcome))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _mark(gate: Gate) -> str | None:
    if gate["status"] == "pass":
        return None
    return "skipped" if not gate["hard"] else "failure" if gate["status"] == "fail" else "error"


def _details(gate: Gate) -> str:
    lines = [gate["reason"], f"Sample: {sample(gate)}"]
    lines += [f"{each['value']}: {each['status']}. {each['reason']}" for each in gate["slices"]]
    lines += [*gate["notes"], *(f"{title}: {said}" for title, said in recorded(gate))]
    # Jenkins and GitLab read "[[ATTACHMENT|path]]" as a file to attach.
    return _text("\n".join(lines)).replace("[[", "[ [")


def _text(text: str) -> str:
    return _FORBIDDEN.sub("\ufffd", printable(text))
