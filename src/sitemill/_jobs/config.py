"""sitemill.toml, or [tool.sitemill] in pyproject.toml."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from .._model.errors import OptionError, suggestion
from .._model.options import JOB_GROUPS, OPTIONS, Options, Section, Sources, names_in

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_ABOUT_THE_SOURCE = names_in(["Input", "Database", "Static site", "crawl"])


def find_config() -> Path | None:
    """In the working folder."""
    own, project = Path("sitemill.toml"), Path("pyproject.toml")
    if own.is_file():
        return own
    return project if project.is_file() and b"[tool.sitemill" in project.read_bytes() else None


def configured(path: Path, source: Any, out: Any, options: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """The file's source, output and options, wherever the caller gave none."""
    try:
        table: Any = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(tools := table.get("tool"), dict) or path.name == "pyproject.toml":
            table = tools.get("sitemill") if isinstance(tools, dict) else None
        if not isinstance(table, dict):
            raise OptionError("there is no table [tool.sitemill]")
        overridden = _overridden(options | {"source": source, "out": out})
        table = {key: value for key, value in table.items() if key.replace("-", "_") not in overridden}
        settings = _settings(table, path.parent, JOB_GROUPS["build"], ["source", "out", "sections"])
        own_source, own_out, sections = (settings.pop(key, None) for key in ("source", "out", "sections"))
        Options(settings)
        if source is not None:  # What the file says about its own source does not fit another.
            settings = {name: value for name, value in settings.items() if name not in _ABOUT_THE_SOURCE}
        elif sections is None:
            source = own_source
        elif own_source or not (
            isinstance(sections, dict) and all(isinstance(each, dict) for each in sections.values())
        ):
            raise OptionError("give either a source, or tables such as [sections.products] that each have one")
        else:
            source = {name: _section(name, each, path.parent, options) for name, each in sections.items()}
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise OptionError(f"{path}: {error}") from None
    given = {name: value for name, value in options.items() if value is not None}
    excluded = Options(settings).exclude + Options({"exclude": given.get("exclude")}).exclude
    return source, out or own_out, settings | given | {"exclude": excluded}


def _overridden(given: dict[str, Any]) -> set[str]:
    """What the file excludes stays out whatever the flags say."""
    return {name for name, value in given.items() if value is not None and name != "exclude"}


def _section(name: str, table: dict[str, Any], folder: Path, overriding: dict[str, Any]) -> Section:
    try:
        settings = _settings(table, folder, JOB_GROUPS["section"], ["source"])
        return Section(**{key: value for key, value in settings.items() if key not in _overridden(overriding)})
    except OptionError as error:
        raise OptionError(f"in [sections.{name}], {error}") from None


def _settings(table: dict[str, Any], folder: Path, groups: tuple[str, ...], more: list[str]) -> dict[str, Any]:
    known = [name for name in names_in(groups) if OPTIONS[name].kind != "python"] + more
    settings = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            spelled = [each.replace("_", "-") if "_" not in key else each for each in known]
            place = "; it belongs above the first section" if name in OPTIONS or name == "out" else ""
            raise OptionError(f'unknown key "{key}"{place or suggestion(key, spelled)}')
        if name == "source":
            places = value if isinstance(value, list) else [value]
            value = Sources(_place(each, folder, key) for each in places)
        elif name == "out" or (name in OPTIONS and OPTIONS[name].kind == "path"):
            value = _place(value, folder, key)
        elif name == "header":
            value = [_expanded(str(each)) for each in (value if isinstance(value, list) else [value])]
        settings[name] = value
    return settings


def _place(value: Any, folder: Path, key: str) -> str:
    """Paths start at the file's folder, so that a cron job works from anywhere."""
    if not isinstance(value, str):
        raise OptionError(f'"{key}" takes text, not {type(value).__name__}')
    value = _expanded(value)
    if relative := re.fullmatch(r"(sqlite:///)([^/].*)", value):
        return relative[1] + str(folder / relative[2])
    return value if "://" in value or value == "-" else str(folder / os.path.expanduser(value))


def _expanded(text: str) -> str:
    """${NAME} keeps secrets out of the file."""
    if unset := [name for name in _VARIABLE.findall(text) if not os.environ.get(name)]:
        raise OptionError(f"the environment variable {unset[0]} is not set")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], text)
