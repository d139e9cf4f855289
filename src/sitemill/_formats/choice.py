"""The format that the options ask for."""

from .._model.errors import OptionError
from .._model.options import Options
from .feeds import Atom, MediaRss, Rss
from .format import Format
from .text import Text
from .urlset import Urlset

_FORMATS: dict[str, type[Format]] = {"xml": Urlset, "txt": Text, "rss": Rss, "mrss": MediaRss, "atom": Atom}


def format_for(options: Options) -> Format:
    chosen = _FORMATS[options.format](options)
    if options.hub and not chosen.is_feed:
        raise OptionError("--hub is for feeds: give --format rss, atom or mrss")
    if options.changes and chosen.is_feed:
        raise OptionError("--changes is for xml and txt: a page that leaves a feed has not been removed")
    return chosen
