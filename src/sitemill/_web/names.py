"""The names that a job's files will get, for the page to show while the user types."""

from .._formats.choice import format_for
from .._model.options import Options
from .._pipeline.naming import Naming


def merged_name(options: Options) -> str:
    return f"sitemap{format_for(options).suffix}{'.gz' if options.gzip else ''}"


def first_addresses(options: Options) -> list[str]:
    """Where the options give no host, the first URL of the input will, so these are then bare paths."""
    naming = Naming(options, format_for(options).suffix)
    return [naming.url(naming.file_name(number), None) for number in (1, 2)]
