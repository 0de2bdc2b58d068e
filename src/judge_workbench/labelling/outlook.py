"""What a rubric's draws will buy, worked out before anyone labels. It tells nothing of any one run."""

from typing import Any

from judge_workbench.labelling.job import LabellingJob
from judge_workbench.records import Assessment, Draw


def outlook(assessment: Assessment, job: LabellingJob, draws: list[Draw]) -> dict[str, Any]:
    drawn, latest = {each for draw in draws for each in draw.ids}, set(draws[-1].ids)
    strata = [
        {
            "name": each.name,
            "runs": len(each.ids),
            "drawn": len(latest.intersection(each.ids)),
            "drawn_in_all": len(drawn.intersection(each.ids)),
        }
        for each in draws[0].strata
    ]
    return {
        "judge": draws[0].judge,
        "runs": len(job.runs),
        "labels": len(drawn),
        "looks": len(draws),
        "strata": strata,
    }
