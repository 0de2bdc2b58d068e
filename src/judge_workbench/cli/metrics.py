from typing import Annotated

from typer import Argument, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show

K = Annotated[
    str | None,
    Option("--k", metavar="1,5,10", help="The trials of pass@k and pass^k, and a ranking's cut-offs."),
]
Metric = Annotated[
    list[str] | None,
    Option(metavar="FILE:FUNCTION", help="Your own Python function as a metric. Repeatable."),
]
Forbid = Annotated[list[str] | None, Option(metavar="TOOL", help="A tool that no run may call. Repeatable.")]
ExtraArguments = Annotated[
    bool | None,
    Option(
        "--extra-arguments/--no-extra-arguments", help="Let a call have arguments besides the expected ones."
    ),
]
PassIf = Annotated[
    list[str] | None,
    Option(metavar="METRIC", help="A criterion of the pass rate; by default all. Repeatable."),
]


def metrics(
    arguments: Annotated[
        list[str] | None, Argument(metavar="[NAME] [DATA]...", help="A metric, some runs, or both.")
    ] = None,
    k: K = None,
    metric: Metric = None,
    forbid: Forbid = None,
    extra_arguments: ExtraArguments = None,
    pass_if: PassIf = None,
    format: flag.Format = None,
    map: flag.Map = None,
    skip_bad_rows: flag.SkipBadRows = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the reference page.")] = False,
    as_json: flag.AsJson = False,
) -> None:
    """Explain the metrics, which of them your runs allow, and why a run fails one."""
    options = flag.keywords(locals(), "arguments", "markdown", "as_json")
    with reporting():
        from judge_workbench.report import metrics as layout
        from judge_workbench.workflows import metric_listing as listing
        from judge_workbench.workspace.options import Options

        name, data = listing.split_arguments(arguments or [])
        if markdown:
            print(layout.reference_page(listing.definitions()))
        elif data:
            found = listing.on_data(flag.one_or_several(data), name, Options.of(**options))
            show(found, layout.failure_blocks if name else layout.availability_blocks, as_json)
        elif name:
            show(listing.definition(listing.named(name)), layout.definition_blocks, as_json)
        else:
            show(listing.definitions(), layout.catalog_blocks, as_json)
