"""A command that is given no files takes them, and its flags' defaults, from `judge.yaml`."""

import logging
from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperCommand

from judge_workbench.cli.output import reporting
from judge_workbench.errors import InputError, quoted

log = logging.getLogger("judge_workbench")


class ProjectCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if Path("judge.yaml").is_file():
            given = {name for name, value in self.make_parser(ctx).parse_args(list(args))[0].items() if value}
            files = [each.name for each in self.params if isinstance(each, TyperArgument)]
            if given.isdisjoint(("help", "schema", *files)):
                with reporting():
                    ctx.default_map = self._defaults(given)
        return super().parse_args(ctx, args)

    def _defaults(self, given: set[str]) -> dict[str, Any]:
        from judge_workbench.api.project import read_project, unknown_key

        project, command = read_project(), self.name or ""
        by_flag = {
            flag.lstrip("-").replace("-", "_"): each
            for each in self.params
            for flag in each.opts
            if flag.startswith("-")
        }
        defaults = project.arguments(command, given)
        for flag, value in project.flags(command).items():
            place = project.document.place(command)
            if flag not in by_flag:
                raise InputError(f"{place}: under `{command}`, {unknown_key(flag, by_flag)}")
            option = by_flag[flag]
            if isinstance(value, list) and not option.multiple:
                value = ",".join(value)
            defaults[option.name or flag] = [value] if option.multiple and isinstance(value, str) else value
        named = project.one("baseline")
        is_absent = named and not project.baseline and command in ("gate", "compare")
        log.info(
            "Using judge.yaml.%s", f" Its baseline, {quoted(named)}, doesn't exist." if is_absent else ""
        )
        return defaults
