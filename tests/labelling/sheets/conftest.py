import pytest

from judge_workbench.calibration.sample_size import NoTrustForecast


@pytest.fixture(autouse=True)
def _no_forecast(monkeypatch):
    """It is most of the time that a draw takes, and no part of a sheet."""
    monkeypatch.setattr(
        "judge_workbench.workflows.label.forecast",
        lambda *_, **__: NoTrustForecast(requirements={}, reason=""),
    )
