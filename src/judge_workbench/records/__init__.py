"""Plain typed data that the other packages pass around."""

from judge_workbench.records.dataset import Dataset
from judge_workbench.records.draw import Draw
from judge_workbench.records.estimate import Estimate
from judge_workbench.records.label import Label, RecordedVerdict
from judge_workbench.records.metrics import MetricKey
from judge_workbench.records.run import Run, digest
from judge_workbench.records.scale import BINARY, PAIRWISE, Scale, Value
from judge_workbench.records.verdict import Assessment, JudgeInfo, Judgement, Status, Verdicts

__all__ = [
    "BINARY",
    "PAIRWISE",
    "Assessment",
    "Dataset",
    "Draw",
    "Estimate",
    "JudgeInfo",
    "Judgement",
    "Label",
    "MetricKey",
    "RecordedVerdict",
    "Run",
    "Scale",
    "Status",
    "Value",
    "Verdicts",
    "digest",
]
