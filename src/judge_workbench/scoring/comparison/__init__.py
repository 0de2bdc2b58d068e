"""Paired differences between two scored run sets: always the second less the first."""

from judge_workbench.scoring.comparison.difference import Difference, compared, differences
from judge_workbench.scoring.comparison.sides import Pairing, Places, pairing

__all__ = ["Difference", "Pairing", "Places", "compared", "differences", "pairing"]
