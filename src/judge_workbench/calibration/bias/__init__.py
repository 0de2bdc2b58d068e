"""Does anything but quality move a judge: position, length, style, or whose output it is?"""

from judge_workbench.calibration.bias.probed import controls
from judge_workbench.calibration.bias.suite import DEFAULT_TOLERANCES, bias_tests

__all__ = ["DEFAULT_TOLERANCES", "bias_tests", "controls"]
