"""Filters as people type them on a command line or in a URL, such as ``year>=2021``."""

import re
from collections.abc import Iterable
from typing import Any

from nlpcore.core.errors import InputError
from nlpcore.search.filters import allowed_rows

_BOUNDS = {">=": "$gte", "<=": "$lte", ">": "$gt", "<": "$lt"}
_LISTS = {"!=": "$ne", "=": "$in"}
_CONDITION = re.compile(f"(.+?)({'|'.join(_BOUNDS | _LISTS)})(.*)", re.DOTALL)


def filter_of(conditions: Iterable[str]) -> dict[str, dict[str, Any]] | None:
    """The ``where`` for which all the conditions hold. A field's ``=`` values are alternatives."""
    where: dict[str, dict[str, Any]] = {}
    for condition in conditions:
        if not (match := _CONDITION.fullmatch(condition)):
            raise InputError(
                f"a filter is FIELD=VALUE, or has !=, <, <=, > or >=, unlike {condition!r:.60}"
            )
        name, sign, value = match.groups()
        tests = where.setdefault(name.rstrip(), {})
        if sign in _LISTS:
            tests.setdefault(_LISTS[sign], []).extend([value, None] if value == "null" else [value])
        elif _BOUNDS[sign] in tests:
            raise InputError(f"the filter {name}{sign} is given twice")
        else:
            tests[_BOUNDS[sign]] = value.strip()
    try:
        allowed_rows([], where)
    except TypeError as error:  # such as a bound that is neither a number nor a date
        raise InputError(str(error)) from None
    return where or None
