"""One record per rule. `build` and `check` share them, and the rule reference is generated from them."""

from .._model.errors import OptionError, suggestion
from . import addresses, documents, extensions, pages, values
from .rule import Rule

FAMILIES = {
    "Addresses and rows": addresses.RULES,
    "Dates and other values": values.RULES,
    "Documents and sets": documents.RULES,
    "Extensions": extensions.RULES,
    "Live pages": pages.RULES,
}
RULES = {rule.name: rule for family in FAMILIES.values() for rule in family}

__all__ = ["FAMILIES", "RULES", "Rule", "find_rule"]


def find_rule(name: str) -> Rule:
    if name not in RULES:
        raise OptionError(f'there is no rule "{name}"{suggestion(name, list(RULES))}')
    return RULES[name]
