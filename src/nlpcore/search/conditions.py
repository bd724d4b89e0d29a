"""Filters as people type them on a command line or in a URL, such as ``year>=2021``."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from nlpcore.core.errors import InputError
from nlpcore.search.filters import allowed_rows

# For each field, its operators and what they compare it with.
Conditions: TypeAlias = dict[str, dict[str, Any]]

_BOUNDS = {">=": "$gte", "<=": "$lte", ">": "$gt", "<": "$lt"}
_LISTS = {"!=": "$nin", "=": "$in"}
_CONDITION = re.compile(f"(.+?)({'|'.join(_BOUNDS | _LISTS)})(.*)", re.DOTALL)


def filter_of(conditions: Iterable[str]) -> Conditions | None:
    """The ``where`` for which all the conditions hold. A field's ``=`` values are alternatives."""
    where: Conditions = {}
    for condition in conditions:
        if not (match := _CONDITION.fullmatch(condition)):
            raise InputError(
                f"a filter is FIELD=VALUE, or has !=, <, <=, > or >=, unlike {condition!r:.60}"
            )
        name, sign, value = match.groups()
        if name != name.rstrip():  # as in "desk = sport"
            name, value = name.rstrip(), value.lstrip()
        tests = where.setdefault(name, {})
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


def with_any_value(where: Conditions | None, field: str) -> Conditions | None:
    """Drop a field's ``=`` conditions, so that the hits of its other values can be counted."""
    if where is None or field not in where:
        return where
    return where | {field: {test: value for test, value in where[field].items() if test != "$in"}}
