import json
from typing import Annotated

from typer import Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting
from judge_workbench.errors import printable


def prompt(
    data: flag.Data,
    rubric: Annotated[str, Option(metavar="NAME|FILE", help="The rubric.")],
    run_id: Annotated[str | None, Option("--id", metavar="ID", help="The run; by default the first.")] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The model; the local judge's prompt is shorter.")
    ] = None,
    as_json: flag.AsJson = False,
) -> None:
    """Show exactly what a judge would be sent for one run. No call is made."""
    with reporting():
        from judge_workbench.workflows.listings import preview_requests

        requests = preview_requests(data, rubric, run_id, model)
        if as_json:
            print(json.dumps(requests, indent=2))
            return
        lines = [] if requests else ["This run has nothing to judge, so no call would be made."]
        for number, request in enumerate(requests, start=1):
            lines.append(f"=== Run {request['id']}, call {number} of {len(requests)}, to {request['model']}")
            lines += [f"--- {message['role']}\n{message['content']}" for message in request["messages"]]
            if request["schema"]:
                lines.append(f"--- reply schema\n{json.dumps(request['schema'], ensure_ascii=False)}")
        if requests and not requests[0]["schema"]:
            lines.append(
                "=== This is the local judge's short prompt. With --model, you see the one with the "
                "whole rubric."
            )
        print(printable("\n".join(lines)))
