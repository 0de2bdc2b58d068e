"""The win rate at equal length, on AlpacaEval's verdicts for a model told to be concise or verbose.

python benchmarks/equal_length.py ALPACA_EVAL

ALPACA_EVAL is a clone of github.com/tatsu-lab/alpaca_eval at cd543a1. Prints a Markdown table.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from judge_workbench.stats.regression import length_controlled_win_rate

VERDICTS = "results/gpt-3.5-turbo-1106_{}/weighted_alpaca_eval_gpt4_turbo/annotations.json"
NEAR = 150


def row(clone: Path, manner: str) -> str:
    pairs = json.loads((clone / VERDICTS.format(manner)).read_bytes())
    # A preference runs from 1 to 2, where 2 is a sure win for the model and 1.5 a tie.
    wins = (np.sign([pair["preference"] - 1.5 for pair in pairs]) + 1) / 2
    leads = np.array([len(pair["output_2"]) - len(pair["output_1"]) for pair in pairs])
    equal, near = length_controlled_win_rate(wins, leads), wins[abs(leads) < NEAR]
    return (
        f"| {manner.title()} | {sum(leads > 0)} of {len(pairs)} | {wins.mean():.1%} "
        f"| {equal.value:.0%} ({equal.low:.0%} to {equal.high:.0%}) | {near.mean():.0%} of {len(near)} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, metavar="ALPACA_EVAL")
    clone = parser.parse_args().clone
    print(f"| Told to be | Longer | Win rate | At equal length | Wins among pairs within {NEAR} characters |")
    print("|---|---|---|---|---|")
    for manner in ("concise", "verbose"):
        print(row(clone, manner))
