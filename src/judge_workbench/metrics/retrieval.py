"""Ranked retrieval, as trec_eval measures it."""

from collections.abc import Iterator
from math import log2

from judge_workbench.errors import some
from judge_workbench.metrics.metric import NO_ANSWER, Family, Metric, Observation, check, mean_score, share
from judge_workbench.records import Run
from judge_workbench.records.metrics import Rules

_USUAL_CUT_OFFS = (1, 5, 10)
_AT_K = ("hit_rate", "precision", "recall", "ndcg")
_UNJUDGED = Observation(None, problem="`relevant` is empty, so there is nothing to find")


def gains(relevant: list[str] | dict[str, float]) -> dict[str, float]:
    """The relevant documents with their grades, which are 1 in a plain list."""
    grades = relevant if isinstance(relevant, dict) else dict.fromkeys(relevant, 1.0)
    return {document: grade for document, grade in grades.items() if grade > 0}


def _measure(run: Run, rules: Rules) -> Iterator[tuple[str, Observation]]:
    if run.relevant is None:
        return
    ks = rules.k or _USUAL_CUT_OFFS
    if run.retrieved is None or not run.relevant:
        unscored = NO_ANSWER if run.retrieved is None else _UNJUDGED
        yield from (
            (name, unscored) for name in ("mrr", "map", *(f"{each}@{k}" for k in ks for each in _AT_K))
        )
        return
    unseen = gains(run.relevant)
    wanted, best = list(unseen), sorted(unseen.values(), reverse=True)
    # A repeat takes up its rank, and earns nothing.
    hits = [(rank, each, unseen.pop(each)) for rank, each in enumerate(run.retrieved, 1) if each in unseen]
    # trec_eval scores 0 for a topic whose judged documents are all irrelevant.
    total = len(wanted) or 1
    yield "mrr", Observation(1 / hits[0][0] if hits else 0.0)
    yield "map", Observation(sum(count / hit[0] for count, hit in enumerate(hits, 1)) / total)
    for k in ks:
        top = {document: gain / log2(rank + 1) for rank, document, gain in hits if rank <= k}
        ideal = sum(gain / log2(rank + 1) for rank, gain in enumerate(best[:k], 1))
        missed = [each for each in wanted if each not in top]
        problem = f"not in the top {k}: {some(missed)}" if missed else None
        yield f"hit_rate@{k}", check(bool(top), problem or "no document is graded as relevant")
        yield f"precision@{k}", Observation(len(top) / k)
        yield f"recall@{k}", Observation(len(top) / total, 1, problem)
        yield f"ndcg@{k}", Observation(min(sum(top.values()) / ideal, 1.0) if top else 0.0)


def _declared(name: str, title: str, construct: str, rule: str, brief: bool = False) -> Metric:
    is_check = name == "hit_rate@k"
    return Metric(
        name=name,
        title=title,
        construct=construct,
        rule=f"{rule} A grade above 0 is relevant, and a repeated id is credited once.",
        denominator="Runs whose `relevant` isn't empty.",
        caveat="A document that nobody judged counts as irrelevant.",
        needs=("retrieved", "relevant"),
        summary=share if is_check else mean_score,
        unit="share" if is_check else "score",
        brief=brief,
    )


FAMILY = Family(
    "Retrieval",
    (
        _declared(
            "hit_rate@k",
            "a relevant document is in the top k",
            "Whether the answerer got anything useful.",
            "At least one of the first k documents is relevant.",
        ),
        _declared(
            "precision@k",
            "of the top k, those relevant",
            "How little noise is retrieved.",
            "Relevant documents in the first k, over k, even when fewer came back.",
        ),
        _declared(
            "recall@k",
            "relevant documents in the top k",
            "How much of the evidence is retrieved.",
            "Relevant documents in the first k, over all the relevant ones.",
            brief=True,
        ),
        _declared(
            "ndcg@k",
            "ranking against the ideal one",
            "Whether the best documents come first.",
            "The sum over the first k of grade / log2(rank + 1), over the same for the ideal ranking.",
            brief=True,
        ),
        _declared(
            "mrr",
            "mean reciprocal rank",
            "How soon the first useful document comes.",
            "One over the rank of the first relevant document, or 0 with none.",
            brief=True,
        ),
        _declared(
            "map",
            "mean average precision",
            "The quality of the whole ranking.",
            "The sum of the precision at each relevant document's rank, over all the relevant ones.",
        ),
    ),
    _measure,
)
