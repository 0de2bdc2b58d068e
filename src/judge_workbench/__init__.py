"""Calibrate an LLM judge against human labels before you trust its scores.

The names in `__all__` are the public interface. Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from judge_workbench.version import __version__ as __version__

# By module. Each is loaded on first use, so that `judge --help` and `import judge_workbench` stay instant.
_PUBLIC = {
    "api.analyse": ["Analysis", "analyse"],
    "api.calibrate": ["calibrate"],
    "api.compare": ["ComparisonResult", "compare"],
    "api.escalate": ["EscalationResult", "escalate"],
    "api.files": ["ConversionResult", "ExportResult", "InspectionResult", "convert", "export", "inspect"],
    "api.gate": ["GateResult", "assert_gate", "gate"],
    "api.report": ["write_report"],
    "api.results": ["CalibrationResult", "DryRun", "ScoreResult"],
    "api.sample": ["Sample", "corrected_mean", "draw_sample"],
    "api.score": ["score"],
    "api.tune": ["TuningResult", "tune"],
    "errors": ["BatchPending", "InputError", "JudgeError", "RunStopped", "WriteError"],
    "records.estimate": ["Estimate"],
    "records.run": ["Run"],
    "rubrics.rubric": ["Rubric"],
}

if TYPE_CHECKING:
    from judge_workbench.api.analyse import Analysis as Analysis
    from judge_workbench.api.analyse import analyse as analyse
    from judge_workbench.api.calibrate import calibrate as calibrate
    from judge_workbench.api.compare import ComparisonResult as ComparisonResult
    from judge_workbench.api.compare import compare as compare
    from judge_workbench.api.escalate import EscalationResult as EscalationResult
    from judge_workbench.api.escalate import escalate as escalate
    from judge_workbench.api.files import ConversionResult as ConversionResult
    from judge_workbench.api.files import ExportResult as ExportResult
    from judge_workbench.api.files import InspectionResult as InspectionResult
    from judge_workbench.api.files import convert as convert
    from judge_workbench.api.files import export as export
    from judge_workbench.api.files import inspect as inspect
    from judge_workbench.api.gate import GateResult as GateResult
    from judge_workbench.api.gate import assert_gate as assert_gate
    from judge_workbench.api.gate import gate as gate
    from judge_workbench.api.report import write_report as write_report
    from judge_workbench.api.results import CalibrationResult as CalibrationResult
    from judge_workbench.api.results import DryRun as DryRun
    from judge_workbench.api.results import ScoreResult as ScoreResult
    from judge_workbench.api.sample import Sample as Sample
    from judge_workbench.api.sample import corrected_mean as corrected_mean
    from judge_workbench.api.sample import draw_sample as draw_sample
    from judge_workbench.api.score import score as score
    from judge_workbench.api.tune import TuningResult as TuningResult
    from judge_workbench.api.tune import tune as tune
    from judge_workbench.errors import BatchPending as BatchPending
    from judge_workbench.errors import InputError as InputError
    from judge_workbench.errors import JudgeError as JudgeError
    from judge_workbench.errors import RunStopped as RunStopped
    from judge_workbench.errors import WriteError as WriteError
    from judge_workbench.records.estimate import Estimate as Estimate
    from judge_workbench.records.run import Run as Run
    from judge_workbench.rubrics.rubric import Rubric as Rubric
else:
    __all__ = sorted(["__version__", *(name for names in _PUBLIC.values() for name in names)])

    def __getattr__(name: str) -> object:
        for module, names in _PUBLIC.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
