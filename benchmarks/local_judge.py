"""The local judge's accuracy or speed. Prints Markdown tables.

python benchmarks/local_judge.py [--part held-out|dev] [--model local/flan-t5-large] [--rubric FILE]
python benchmarks/local_judge.py --speed [--against CHECKOUT] [--size 0.2]

Accuracy is against the crowd's labels on QAGS, sentence by sentence. Try new prompts on the dev part only.
Speed needs an idle machine. Set JUDGE_DATA_MIRROR to read the data from a folder.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from local_judge_speed import MODEL, STAGES, inside_the_model, measure

import judge_workbench as jw
from judge_workbench import datasets
from judge_workbench.calls.local import catalog
from judge_workbench.calls.local.install import installed
from judge_workbench.calls.model import Model
from judge_workbench.judging.prompters import YesNoPrompter, plan_calls
from judge_workbench.records import Run, digest
from judge_workbench.rubrics import find_rubric

# The rubric, and how many items take about 25 s on two cores.
WORKLOADS = {"qags": ("faithfulness", 40), "trec-dl": ("context-relevance", 250)}
STATISTICS = ("auroc", "kappa", "pass_recall", "fail_recall")


def part_of(run: Run) -> str:
    """About 30% of the articles are for tuning. All sentences of an article fall on one side."""
    article = " ".join(" ".join(run.contexts or []).split())
    return "dev" if int(digest(article, 8), 16) % 10 < 3 else "held-out"


def accuracy(options: argparse.Namespace) -> None:
    qags = datasets.load("qags")
    print(
        "| Subset | Sentences | AUROC | Kappa | Supported ones passed | Unsupported ones failed | Seconds |"
    )
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        for subset in ("all", "cnndm", "xsum"):
            runs = [
                run
                for run in qags.runs
                if part_of(run) == options.part and subset in ("all", run.get("subset"))
            ]
            ids, started = {run.id for run in runs}, time.perf_counter()
            labels = [
                {"id": each.id, "rater": each.rater, "label": each.label}
                for each in qags.labels
                if each.id in ids
            ]
            rows = [run.to_dict() for run in runs]
            result = jw.calibrate(
                rows, labels=labels, rubric=options.rubric, model=options.model, probes=0, cache=cache
            )
            found = result.to_dict()["judges"][0]["agreement"]["pass_fail"]
            cells = ["{value:.3f} ({low:.3f} to {high:.3f})".format(**found[name]) for name in STATISTICS]
            seconds = f"{time.perf_counter() - started:.0f}" if subset == "all" else "cached"
            print(f"| {subset} | {len(runs)} | {' | '.join(cells)} | {seconds} |")


def sample(name: str, size: int) -> list[Run]:
    """Seeded. The claims about one article come together, as they do in the whole set."""
    runs = datasets.load(name).runs
    contexts = sorted({tuple(run.contexts or ()) for run in runs})
    random.Random(0).shuffle(contexts)
    place = {context: at for at, context in enumerate(contexts)}
    return sorted(runs, key=lambda run: place[tuple(run.contexts or ())])[:size]


def prompts_of(runs: list[Run], rubric_name: str, model: str) -> list[str]:
    rubric = find_rubric(rubric_name)
    prompter = YesNoPrompter(rubric, Model.named(model))
    asked = (plan_calls(prompter, rubric, run, range(1))[0] for run in runs)
    return list(dict.fromkeys(job.request.user for inquiry in asked for job in inquiry.jobs))


def row(title: str, cells: Iterable[str]) -> None:
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def speed(options: argparse.Namespace) -> None:
    folder, cores = installed(catalog.resolve(options.model)), len(os.sched_getaffinity(0))
    this = Path(__file__).resolve().parents[1]
    ways = {"Default": (this, []), "`--direct`": (this, ["--direct"])}
    if options.against:
        ways = {"The other checkout": (options.against.resolve(), []), **ways}
    for name, (rubric, size) in WORKLOADS.items():
        runs = sample(name, max(round(size * options.size), 1))
        rows, prompts = [run.to_dict() for run in runs], prompts_of(runs, rubric, options.model)
        flags = ["--rubric", rubric, "--model", options.model]
        found = [measure(rows, flags + more, checkout) for checkout, more in ways.values()]
        totals = [sum(each.cpu.values()) for each in found]
        both = list(zip(found, totals, strict=True))
        row(f"{name}: {len(runs)} items, {len(prompts)} calls", ways)
        print("|---" * (len(ways) + 1) + "|")
        row("Items a second", (f"{each.items / each.seconds:.2f}" for each in found))
        row(f"Cores busy, of {cores}", (f"{total / each.seconds:.2f}" for each, total in both))
        row("CPU seconds an item", (f"{total / each.items:.3f}" for each, total in both))
        for stage in STAGES:
            row(stage, (f"{each.cpu[stage]:.1f} s ({each.cpu[stage] / total:.1%})" for each, total in both))
        row(
            "Items a second if all but the model were free",
            (f"{cores * e.items / e.cpu[MODEL]:.2f}" for e in found),
        )
        row("Hash of the answers", (each.answers for each in found))
        inside = inside_the_model(folder, prompts[:: max(len(prompts) // 8, 1)][:8])
        print(
            f"\nOf the model's time: {'; '.join(f'{share:.0%} {part}' for part, share in inside.items())}.\n"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["held-out", "dev"], default="held-out")
    parser.add_argument("--model", default="local")
    parser.add_argument("--rubric", default="faithfulness")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--against", type=Path, help="another checkout, to time as well")
    parser.add_argument("--size", type=float, default=1, help="a multiple of the usual number of items")
    options = parser.parse_args()
    (speed if options.speed or options.against else accuracy)(options)


if __name__ == "__main__":
    main()
