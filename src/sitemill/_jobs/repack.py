"""Any URLs or sitemaps in; the same pages out, in several files or in one."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

from .._io.folder import Folder
from .._model.errors import OptionError, RefusedError
from .._model.options import JOB_GROUPS, Options
from .._model.report import Report
from .._pipeline.duplicates import MOST_INPUTS_COMPARED
from .._pipeline.intake import Intake, Supply
from .._pipeline.mill import Mill
from .._pipeline.naming import is_text_name
from .._pipeline.sets import open_store
from .._rows.run import Run
from .read import save_report
from .writing import writing_run


def split(source: Any, out: str | os.PathLike[str], **options: Any) -> Report:
    """Write the pages of `source` to the folder `out`, in input order, as files within the limits and their index."""
    settings = Options(options, JOB_GROUPS["split"])
    with writing_run(settings, source) as run:
        report = Mill(run, "split", [Supply("", source, settings)], open_store(out, run)).produce([])
    save_report(report, settings)
    return report


def merge(source: Any, out: str | os.PathLike[str] | IO[bytes], **options: Any) -> Report:
    """Write the pages of `source`, each once, to the file `out`, which may be one of the inputs or an open file.

    Past the limits of one file, `out` becomes an index and its files go beside it.
    """
    settings = Options(options, JOB_GROUPS["merge"]).but(no_index=True)
    if not isinstance(out, str | os.PathLike):
        report = _merge_to_stream(source, out, settings)
    elif "://" in os.fspath(out) or os.fspath(out).endswith(("/", os.sep)) or os.path.isdir(out):
        raise OptionError("merge writes a local file: give --out a name such as merged.xml")
    elif os.path.exists(out) and not os.path.isfile(out):  # Such as /dev/stdout.
        with open(out, "wb") as device:
            report = _merge_to_stream(source, device, settings)
    else:
        report = _merge_to_file(source, Path(out), settings)
    save_report(report, settings)
    return report


def _merge_to_file(source: Any, out: Path, options: Options) -> Report:
    name = out.name + ".gz" * (options.gzip and not out.name.endswith(".gz"))
    is_text = is_text_name(name) and "format" not in options.given
    options = options.but(index_name=name, gzip=name.endswith(".gz"), format="txt" if is_text else options.format)
    with writing_run(options, source, out) as run:
        return _merged(run, source, out.parent)


def _merge_to_stream(source: Any, out: IO[bytes], options: Options) -> Report:
    with (
        writing_run(options, source) as run,
        tempfile.TemporaryDirectory(prefix="sitemill-", dir=options.spill_dir) as folder,
    ):
        report = _merged(run, source, Path(folder))
        if report.indexes:
            raise RefusedError(
                f"{report.written:,} URLs pass the limits of one file; give --out FILE to get an index with its files"
            )
        if report.published:
            with Path(folder, report.files[0].name).open("rb") as file:
                shutil.copyfileobj(file, out)
            out.flush()
        return report


def _merged(run: Run, source: Any, folder: Path) -> Report:
    mill = Mill(run, "merge", [Supply("", source, run.options)], Folder(folder))
    report = mill.produce([])
    _describe_inputs(report, mill.intake)
    return report


def _describe_inputs(report: Report, intake: Intake) -> None:
    names, overlaps = intake.inputs, intake.overlaps
    assert overlaps
    report.inputs = [
        {"name": name, "read": 0, "duplicates": overlaps.within[number], "samples": overlaps.samples.get(number, [])}
        for number, name in enumerate(names)
    ]
    for source, count in intake.read_by_source.items():
        report.inputs[overlaps.input_of_source[source]]["read"] += count
    report.overlaps = [
        {"a": names[a], "b": names[b], "urls": count} for (a, b), count in sorted(overlaps.between.items())
    ]
    if len(names) > MOST_INPUTS_COMPARED:
        report.notes.append(f"Overlaps are counted for up to {MOST_INPUTS_COMPARED} inputs.")
