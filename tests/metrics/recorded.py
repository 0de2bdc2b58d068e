"""Rows, through the real reader, to one family's readings and estimates."""

from judge_workbench.metrics.metric import Observations
from judge_workbench.readers import read_data


def runs_of(rows):
    return read_data([{"id": str(at)} | row for at, row in enumerate(rows)]).runs


def measured(family, runs):
    observations = Observations(runs)
    for at, run in enumerate(runs):
        observations.add(at, family.measure(run, observations.rules))
    return observations


def summarised(family, observations):
    return {
        key: each
        for metric in family.metrics
        for key, each in metric.summary(observations, metric.name).items()
    }


def estimates(family, rows):
    return summarised(family, measured(family, runs_of(rows)))


def readings_of(family, **row):
    return dict(family.measure(runs_of([row])[0], Observations([]).rules))
