"""Time, tokens and money."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from judge_workbench.metrics.metric import Family, Metric, Observation, Observations, mean_amount, percentiles
from judge_workbench.metrics.tools.schemas import toolbox
from judge_workbench.records import Estimate, Run
from judge_workbench.records.metrics import Rules
from judge_workbench.stats.ratio import ratio

JUDGE_COST = "_judge_cost"
UNKNOWN_COST = "_judge_cost_unknown"
_LEFT_OUT = "the judge's cost is unknown, and is left out"
_ESTIMATED = "tool_schema_tokens.estimated"


def _measure(run: Run, rules: Rules) -> Iterator[tuple[str, Observation]]:
    usage = run.usage or {}
    sent, written = usage.get("input_tokens"), usage.get("output_tokens")
    amounts = {
        "latency": run.latency_s,
        "first_token": usage.get("first_token_s"),
        "tokens": usage.get("total_tokens", None if sent is None or written is None else sent + written),
        "input_tokens": sent,
        "output_tokens": written,
        "tool_schema_tokens": usage.get("tool_schema_tokens"),
        "cost": run.cost_usd,
    }
    yield from ((name, Observation(amount)) for name, amount in amounts.items() if amount is not None)
    if run.tools and "tool_schema_tokens" not in usage:
        yield _ESTIMATED, Observation(toolbox(run.tools).estimated_tokens)


def _cost_per_success(observations: Observations, name: str) -> dict[str, Estimate]:
    cost, success = observations.known("cost"), observations.known("success")
    if cost is None or success is None:
        return {}
    both = cost.known & success.known
    if not success.values[both].any():
        return {name: Estimate.undefined("no run with a cost succeeded")}
    judging, unknown = observations.known(JUDGE_COST), observations.known(UNKNOWN_COST)
    spent = cost.values + (judging.values if judging else 0)
    found = ratio(spent[both], success.values[both], observations.clusters[both])
    if unknown and unknown.values[both].any():
        found = replace(found, reason="; ".join(filter(None, [_LEFT_OUT, found.reason])))
    return {name: found}


def _spread(
    name: str, title: str, field: str, unit: Literal["seconds", "tokens"], brief: bool = False
) -> Metric:
    return Metric(
        name=name,
        title=title,
        construct=f"The typical and the worst {title}.",
        rule="`.p50`, `.p95` and `.p99` by nearest rank: the least value that so many in 100 don't exceed.",
        denominator="Runs.",
        caveat="Runs that timed out or weren't recorded are the long ones. A tail needs many runs: 72 for an "
        "interval on p95, and 368 on p99.",
        needs=(field,),
        summary=percentiles,
        unit=unit,
        better="lower",
        evaluator="recorded outcome",
        brief=("p50", "p95") if brief else False,
    )


_DOLLARS = "A rare, very dear run that the sample missed is outside the interval."

FAMILY = Family(
    "Time and cost",
    (
        _spread("latency", "time for a run", "latency_s", "seconds", brief=True),
        _spread("first_token", "time to the first token", "usage.first_token_s", "seconds"),
        _spread(
            "tokens", "tokens for a run", "usage.total_tokens or usage.output_tokens", "tokens", brief=True
        ),
        _spread("input_tokens", "input tokens for a run", "usage.input_tokens", "tokens"),
        _spread("output_tokens", "output tokens for a run", "usage.output_tokens", "tokens"),
        Metric(
            name="tool_schema_tokens",
            title="tokens that tools add to a request",
            construct="What offering the tools costs on every request.",
            rule="The mean of `usage.tool_schema_tokens`. For runs without it, `.estimated` takes a token "
            "for every four characters of the definitions as compact JSON.",
            denominator="Runs.",
            caveat="Providers format and tokenise schemas in their own ways, so the estimate is rough.",
            needs=("usage.tool_schema_tokens or tools",),
            summary=mean_amount,
            unit="tokens",
            better="lower",
        ),
        Metric(
            name="cost",
            title="mean cost of a run",
            construct="What a run costs.",
            rule="The mean of `cost_usd`.",
            denominator="Runs.",
            caveat=_DOLLARS,
            needs=("cost_usd",),
            summary=mean_amount,
            unit="dollars",
            better="lower",
            evaluator="recorded outcome",
            brief=True,
        ),
        Metric(
            name="cost_per_success",
            title="cost of runs and judging, a success",
            construct="What one good result costs, with the failures paid for.",
            rule="The cost of the runs, and of the leading judges' calls when they were made, over the "
            "successes. It is undefined with none.",
            denominator="Successful runs, among those with both fields.",
            caveat=f"The cost of verdicts that another tool recorded is not known. {_DOLLARS}",
            needs=("cost_usd", "success"),
            summary=_cost_per_success,
            unit="dollars",
            better="lower",
            evaluator="recorded outcome",
            brief=True,
        ),
    ),
    _measure,
)
