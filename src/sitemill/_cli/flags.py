"""Flags made from the table of options."""

from collections.abc import Callable
from typing import Any

import click

from .._model.options import JOB_GROUPS, OPTIONS, flag, names_in

_TYPES = {"integer": int, "number": float}


class JobCommand(click.Command):
    """Shows its many flags in groups."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                option = OPTIONS.get(parameter.name or "")
                groups.setdefault(option.group if option else "Options", []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


def _flag(name: str) -> click.Option:
    option = OPTIONS[name]
    default = f" Default: {option.default}." if option.default else ""
    how: dict[str, Any] = {"default": None, "help": option.help + default}
    if option.kind == "flag":
        how["is_flag"] = True
    else:
        how |= {"metavar": option.metavar, "multiple": option.kind == "texts", "type": _TYPES.get(option.kind, str)}
    if name == "allow_shrink":
        how |= {"is_flag": False, "flag_value": 100, "type": lambda text: float(str(text).removesuffix("%"))}
    return click.Option([flag(name)], **how)


def job_command(name: str, job: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """A command with a flag for each of its job's options."""

    def decorate(function: Callable[..., None]) -> click.Command:
        command = click.command(name, cls=JobCommand)(function)
        command.params += [_flag(each) for each in names_in(JOB_GROUPS[job or name]) if OPTIONS[each].kind != "python"]
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only the flags that were typed, so that defaults stand once and a configuration file can fill the rest."""
    return {name: value for name, value in options.items() if value is not None and value is not False and value != ()}
