"""The clauses of a parsed query, as the kernel takes them."""

from collections.abc import Callable, Sequence

from nlpcore.core.errors import warn
from nlpcore.search._planning import Occur, Queries, parsed_query
from nlpcore.search.query import Clause


def compiled(
    clauses: list[Clause], searched_fields: Sequence[str], has_positions: bool
) -> tuple[Queries, Callable[[int], Clause]]:
    """The query, and a function from each of its tokens to that token's clause."""
    if not has_positions and any(len(clause.terms) > 1 for clause in clauses):
        warn(
            "this index has no positions, so a phrase finds its terms in any order: "
            "index the documents again"
        )
    clauses = _distinct(clauses) if len(clauses) > 1 else clauses
    sought = (
        clauses if has_positions else [x._replace(offsets=(0,) * len(x.terms)) for x in clauses]
    )

    return parsed_query(sought, searched_fields), [x for x in clauses for _ in x.terms].__getitem__


def spelled(clause: Clause) -> str:
    """A clause as it is typed, but for its sign."""
    *others, last = clause.terms
    words = " ".join([*others, f"{clause.prefix}*" if clause.prefix else last])
    quoted = f'"{words}"' if len(clause.terms) > 1 else words
    return quoted if clause.field is None else f"{clause.field}:{quoted}"


def _distinct(clauses: Sequence[Clause]) -> list[Clause]:
    """Join like clauses and sort all, as the kernel does a plain query, so that scores agree."""
    found: dict[tuple[object, ...], Clause] = {}
    for clause in clauses:
        terms, offsets, occur, field, prefix, weight = clause
        key = terms, offsets, field or "", prefix, occur is Occur.EXCLUDED
        if earlier := found.get(key):
            clause = clause._replace(
                occur=max(occur, earlier.occur), weight=weight + earlier.weight
            )
        found[key] = clause
    return [found[key] for key in sorted(found)]
