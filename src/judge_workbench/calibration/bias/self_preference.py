"""Self-preference: does a judge score its own model's outputs, or its family's, above their quality?"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from judge_workbench.calibration.bias.impact import mean_score
from judge_workbench.calibration.bias.observed import Adjuster
from judge_workbench.calibration.bias.outcome import Result, in_points, not_applicable, not_testable
from judge_workbench.errors import quoted, some
from judge_workbench.records import JudgeInfo
from judge_workbench.stats.arrays import Floats

# Only these words make a family, or `agent-1` and `agent-2` would be one. Exact matches need no entry.
_FAMILIES = {
    **{name: name for name in ("claude", "command", "deepseek", "falcon", "glm", "grok", "kimi")},
    **{name: name for name in ("llama", "nova", "olmo", "phi", "qwen", "vicuna")},
    **dict.fromkeys(("gpt", "chatgpt", "o"), "gpt"),
    **dict.fromkeys(("gemini", "gemma", "palm"), "gemini"),
    **dict.fromkeys(("mistral", "mixtral", "ministral", "codestral"), "mistral"),
}
_VENDOR = re.compile(r"^([a-z]+\.)+(?=[a-z])|^meta-(?=llama)")
_REVISION = re.compile(r"(?<=\d)(\D*)-v\d+:\d+$")
_DATE = re.compile(r"[-_@]20\d\d-?\d\d-?\d\d(?=$|[-_:])")
_SHORT_DATE = re.compile(r"[-_@](\d\d-(20)?\d\d|\d{4}|0\d\d)(?=$|[-_:])")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_NO_IDENTITY = frozenset({"latest", "preview", "instruct", "chat", "it", "hf"})


@lru_cache(maxsize=1024)
def model_of(name: str) -> tuple[str, ...]:
    """A name's words and numbers, without its provider, date or revision.

    >>> model_of("bedrock/us.meta.llama3-1-8b-instruct-v1:0") == model_of("Llama-3.1-8B")
    True
    """
    parts = [words for part in name.casefold().split("/") if (words := _words(part))] or [(name,)]
    # The model comes last, unless a recorded judge's name goes on to its prompt: `GPT-4/short`.
    numbered = [words for words in parts if words[0] in _FAMILIES and any(map(str.isdigit, words))]
    return numbered[-1] if numbered and parts[-1][0] not in _FAMILIES else parts[-1]


def _words(part: str) -> tuple[str, ...]:
    bare = _DATE.sub("", _REVISION.sub(r"\1", _VENDOR.sub("", part.strip())))
    # In a name such as `agent-002` the number is all that tells one system from another.
    if (first := _WORD.search(bare)) and first[0] in _FAMILIES:
        bare = _SHORT_DATE.sub("", bare)
    return tuple(word for word in _WORD.findall(bare) if word not in _NO_IDENTITY)


def family_of(name: str) -> str | None:
    return _FAMILIES.get(model_of(name)[0])


def names_of(judge: JudgeInfo) -> list[str]:
    """What it was called by, and what answered. A panel goes by the names of its members."""
    if judge.is_composite:
        return judge.members
    return [judge.name, *judge.snapshots]


_WORST_FIRST = ("fail", "inconclusive", "not-testable", "pass", "not-applicable")
_OTHERS = "labelled outputs both from the judge's own model and from others"


def self_preference(adjuster: Adjuster, own_systems: Sequence[str], tolerance: float) -> Result:
    """The own model is compared with all others, and its siblings with the models of other families."""
    pairs = adjuster.ratings.scale.kind == "pairwise"
    runs = adjuster.ratings.runs
    sides = [[run.system_a for run in runs], [run.system_b for run in runs]] if pairs else []
    sides = sides or [[run.system for run in runs]]
    systems = {name for side in sides for name in side if name}
    names = names_of(adjuster.answers.judge)
    own = _own(systems, names, own_systems)
    families = {family_of(name) for name in (*names, *own)} - {None}
    siblings = {name for name in systems - own if family_of(name) in families}
    outsiders = systems - own - siblings
    model = family = _obstacle(adjuster, systems, bool(own or siblings), own_systems, tolerance)
    if model is None or family is None:
        model = not_applicable(tolerance, "the judge's model wrote none of the outputs")
        family = not_applicable(tolerance, "there are no outputs of a sibling model to compare with others'")
        if own:
            model = _compared(adjuster, _feature(sides, own, systems - own), "its own model's", tolerance)
        if siblings and (outsiders or not own):
            family = _compared(adjuster, _feature(sides, siblings, outsiders), "its family's", tolerance)
    worse = min((model, family), key=lambda each: (_WORST_FIRST.index(each["status"]), not each["suspected"]))
    lead = model if model["effect"].value is not None else worse
    return {
        **{key: worse[key] for key in ("status", "tolerance", "finding", "needs", "more_items", "suspected")},
        "effect": lead["effect"],
        "basis": lead["basis"],
        "impact": lead.get("impact", {}),
        "own_model": {**model, "systems": sorted(own)},
        "own_family": {**family, "systems": sorted(siblings)},
    }


def _own(systems: set[str], names: list[str], own_systems: Sequence[str]) -> set[str]:
    """A system that the user names exactly is taken alone, so that two dates of a model can be told apart."""
    exact = systems.intersection(own_systems)
    models = {model_of(name) for name in own_systems or names if name not in exact}
    return exact | {name for name in systems if model_of(name) in models}


def _obstacle(
    adjuster: Adjuster, systems: set[str], related: bool, own_systems: Sequence[str], tolerance: float
) -> Result | None:
    kind = adjuster.ratings.scale.kind
    if kind == "nominal":
        return not_applicable(tolerance, "classes in no order have no higher score to give")
    if not systems:
        columns = "`system_a` and `system_b` columns" if kind == "pairwise" else "a `system` column"
        return not_testable(
            tolerance, "the runs don't say which model wrote them", f"{columns}, with {_OTHERS}"
        )
    if related:
        return None
    known = any(map(family_of, names_of(adjuster.answers.judge))) and all(map(family_of, systems))
    if known and not own_systems:
        return not_applicable(tolerance, "no output is from the judge's model or its family")
    needs = f"--own-system with whichever of {some([quoted(name) for name in sorted(systems)])} is its model"
    return not_testable(tolerance, "no system is recognised as the judge's own", needs)


def _feature(sides: list[list[str | None]], favoured: set[str], rest: set[str]) -> Floats:
    """1 for a favoured output and 0 for the rest. A pair has a half, positive if `a` is the favoured one."""
    code: dict[str | None, float] = {**dict.fromkeys(favoured, 1.0), **dict.fromkeys(rest, 0.0)}
    flags = np.array([[code.get(name, np.nan) for name in side] for side in sides])
    return flags[0] if len(sides) == 1 else np.where(flags[0] == flags[1], np.nan, (flags[0] - flags[1]) / 2)


def _compared(adjuster: Adjuster, feature: Floats, whose: str, tolerance: float) -> Result:
    pairs = adjuster.ratings.scale.kind == "pairwise"
    used = ~np.isnan(feature + adjuster.scores)
    if not feature[used].any() or (not pairs and feature[used].all()):
        return not_testable(tolerance, f"the scored items don't set {whose} outputs against others", _OTHERS)
    found = adjuster.effect_of(feature, judges_as_covariate=True)
    judge, people = (
        mean_score(
            np.where(used & (feature != 0), np.where(feature < 0, 1 - scores, scores), np.nan),
            adjuster.ratings.design,
        )
        for scores in (adjuster.scores, adjuster.people)
    )
    measure = "win rate" if pairs else "mean score"
    finding = (
        f"At equal quality, being one of {whose} outputs moves the score by {in_points(found.effect)}; "
        f"their {measure} is {judge.value:.0%} from the judge and {people.value:.0%} from people"
    )
    return {
        **found.result(tolerance, finding),
        "impact": {"measure": measure, "judge": judge, "people": people},
    }
