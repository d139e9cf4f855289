"""When a job refuses to publish, and what it tells the user about choices that it made."""

from collections.abc import Iterator

from .._model import limits
from .._model.errors import OptionError, RefusedError, StrictError
from .._model.options import Options
from .._model.text import counted
from .._rows.findings import Findings
from .._rules import RULES
from .intake import Intake, Supply
from .pack import clamped_bytes
from .parts import clamped_urls
from .publish import Publication

_LEAST_ROWS_JUDGED = 100


def refuse_if_strict(findings: Findings, options: Options) -> None:
    bad = {rule: count for rule, count in findings.counts.most_common() if RULES[rule].outcome in ("skip", "drop")}
    if options.strict and bad:
        listed = ", ".join(f"{count:,} {rule}" for rule, count in sorted(bad.items()))
        raise StrictError(f"--strict met bad rows ({listed}), so nothing was published")


def refuse_bad_input(intake: Intake, job: str, written: int, has_files: bool) -> None:
    run, tally, options = intake.run, intake.tally, intake.run.options
    assert tally.read == written + tally.duplicates + tally.skipped, "every row is accounted for"
    if run.gaps and not options.allow_partial:
        more = f" (and {len(run.gaps) - 1:,} more)" if run.gaps[1:] else ""
        raise RefusedError(
            f"the input is incomplete, so nothing was published: {run.gaps[0]}{more}; "
            "--allow-partial publishes the rest"
        )
    refuse_if_strict(run.findings, options)
    only_news = all(supply.options.news for supply in intake.supplies)
    # On a quiet day there are no rows, or old articles. Rows of which none is an article are a mistake.
    is_quiet = run.findings.counts["news-expired"] or not (tally.bad or run.findings.counts["news-missing"])
    if not written and not (only_news and has_files and is_quiet):
        cause = f"every row was skipped{_commonest(run.findings, options)}" if tally.read else "the input has no rows"
        raise RefusedError(f"there is no URL to write: {cause}")
    if job == "build" and tally.read >= _LEAST_ROWS_JUDGED and tally.bad * 100 > options.max_skipped * tally.read:
        raise RefusedError(
            f"{tally.bad:,} of {tally.read:,} rows ({tally.bad / tally.read:.1%}) are bad"
            f"{_commonest(run.findings, options)}, so nothing was published; "
            f"--max-skipped is {options.max_skipped:g} percent"
        )


def _commonest(findings: Findings, options: Options) -> str:
    rule = next((rule for rule, _ in findings.counts.most_common() if RULES[rule].outcome in ("skip", "exclude")), None)
    hint = "; paths need --base-url" if rule == "loc-relative" and not options.base_url else ""
    return f" (mostly {rule}{hint})" if rule else ""


def refuse_losses(losses: list[str], options: Options) -> None:
    if losses:
        raise RefusedError(
            f"this build would drop {' and '.join(losses[:3])}, which is over {options.allow_shrink:g}%, "
            "so nothing was published; give --allow-shrink if that is right"
        )


def refuse_many_hosts(count: int) -> None:
    if count > limits.MAX_SECTIONS:
        raise OptionError(f"--by-host makes over {limits.MAX_SECTIONS:,} sets")


def clamp_notes(supplies: list[Supply]) -> Iterator[str]:
    for options in (supply.options for supply in supplies):
        if options.max_urls != clamped_urls(options):
            yield f"A file holds 1 to {limits.MAX_URLS:,} URLs, so --max-urls was clamped to {clamped_urls(options):,}."
        if options.max_bytes > limits.MAX_BYTES:
            yield f"--max-bytes was clamped to {limits.MAX_BYTES:,}, the most that engines read."


def layout_notes(publication: Publication, options: Options, job: str) -> Iterator[str]:
    files, indexes = publication.report.files, publication.report.indexes
    if options.no_index and indexes:
        cause = "The URLs pass the limits of one file" if job == "merge" else "One file cannot hold this set"
        yield f"{cause}, so {indexes[0].name} is an index of {counted(len(files), 'file')}."
    most = clamped_bytes(options)
    if any(
        file.urls < clamped_urls(options) and file.bytes + 3 * file.bytes / file.urls > most
        for file in files[:-1]
        if file.urls
    ):
        yield f"The byte limit of {most:,} forced a split before {clamped_urls(options):,} URLs."
    if len(indexes) > 1:
        yield f"An index holds {limits.MAX_URLS:,} files, so there are {len(indexes)} indexes. Submit each."
