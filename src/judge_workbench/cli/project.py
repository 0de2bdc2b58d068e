"""A command that is given no files takes them, and its flags' defaults, from `judge.yaml`."""

import logging
from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperCommand

from judge_workbench.cli.output import reporting
from judge_workbench.errors import InputError

log = logging.getLogger("judge_workbench")


class ProjectCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if Path("judge.yaml").is_file() and self._names_no_files(ctx, args):
            with reporting():
                ctx.default_map = self._defaults()
                log.info("Using judge.yaml.")
        return super().parse_args(ctx, args)

    def _names_no_files(self, ctx: Any, args: list[str]) -> bool:
        given = self.make_parser(ctx).parse_args(list(args))[0]
        files = [each.name for each in self.params if isinstance(each, TyperArgument)]
        return not any(given.get(name or "") for name in ("help", "schema", *files))

    def _defaults(self) -> dict[str, Any]:
        from judge_workbench.api.project import read_project, unknown_key

        project, command = read_project(), self.name or ""
        by_flag = {
            flag.lstrip("-").replace("-", "_"): each
            for each in self.params
            for flag in each.opts
            if flag.startswith("-")
        }
        defaults = project.arguments(command)
        for flag, value in project.flags(command).items():
            place = project.document.place(command)
            if flag not in by_flag:
                raise InputError(f"{place}: under `{command}`, {unknown_key(flag, by_flag)}")
            option = by_flag[flag]
            if isinstance(value, list) and not option.multiple:
                value = ",".join(value)
            defaults[option.name or flag] = [value] if option.multiple and isinstance(value, str) else value
        return defaults
