from typing import Annotated

import typer
from typer import Argument, Option

from judge_workbench.cli import options as flag
from judge_workbench.cli.output import reporting, show
from judge_workbench.cli.project import Command
from judge_workbench.errors import InputError, printable

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def inspect(context: typer.Context, cache: flag.Cache = None, as_json: flag.AsJson = False) -> None:
    """Show what the call cache holds, or prune it."""
    context.obj = cache
    if context.invoked_subcommand is None:
        with reporting():
            from judge_workbench.calls.upkeep import inspect_cache
            from judge_workbench.report.listings import cache_blocks
            from judge_workbench.workspace.options import cache_folder

            show(inspect_cache(cache_folder(cache)), cache_blocks, as_json)


@app.command(cls=Command)
def prune(
    context: typer.Context,
    model: Annotated[str | None, Option(metavar="NAME", help="Only this model's entries.")] = None,
    older_than: Annotated[
        float | None, Option(metavar="DAYS", min=0, help="Only entries older than this.")
    ] = None,
    failures: Annotated[bool, Option("--failures", help="Only failures.")] = False,
    everything: Annotated[bool, Option("--all", help="Every entry.")] = False,
    cache: flag.Cache = None,
) -> None:
    """Delete the entries that meet every condition given. Nothing else ever deletes one."""
    with reporting():
        from judge_workbench.calls.upkeep import prune_cache
        from judge_workbench.workspace.options import cache_folder

        if everything == (model is not None or older_than is not None or failures):
            raise InputError("Say what to delete: --model, --older-than or --failures; or --all alone.")
        count = prune_cache(
            cache_folder(cache or context.obj), model=model, older_than=older_than, failures=failures
        )
        print(f"Deleted {count:,} {'entry' if count == 1 else 'entries'}.")


@app.command(cls=Command)
def forget(
    context: typer.Context,
    batch: Annotated[str, Argument(metavar="BATCH", help="Its id, as `judge cache` shows it.")],
    cache: flag.Cache = None,
) -> None:
    """Give up a pending batch, so that its requests can be bought again."""
    with reporting():
        from judge_workbench.calls.upkeep import forget_batch
        from judge_workbench.workspace.options import cache_folder

        print(printable(forget_batch(cache_folder(cache or context.obj), batch)))
