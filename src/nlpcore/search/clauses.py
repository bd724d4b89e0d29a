"""The clauses of a parsed query, as the kernel takes them."""

from collections.abc import Callable, Sequence

from nlpcore.core.errors import warn
from nlpcore.search._planning import Queries, Role, parsed_query
from nlpcore.search.query import Clause, Occur

_ROLES = {occur: Role[occur.name] for occur in Occur}


def compiled(
    clauses: Sequence[Clause], searched_fields: Sequence[str], has_positions: bool
) -> tuple[Queries, Callable[[int], Clause]]:
    """The query, and a function from each of its tokens to that token's clause."""
    if not has_positions and any(len(clause.terms) > 1 for clause in clauses):
        warn(
            "this index has no positions, so a phrase finds its terms in any order: "
            "index the documents again"
        )
    clauses = _distinct(clauses) if len(clauses) > 1 else clauses
    described = [
        (
            terms,
            offsets if has_positions else [0] * len(terms),
            -1 if field is None else searched_fields.index(field),
            is_prefix,
            _ROLES[occur],
            weight,
        )
        for terms, offsets, occur, field, is_prefix, weight in clauses
    ]
    return parsed_query(described), [clause for clause in clauses for _ in clause.terms].__getitem__


def spelled(clause: Clause) -> str:
    """A clause as it is typed, but for its sign."""
    words = " ".join(clause.terms) + ("*" if clause.is_prefix else "")
    quoted = f'"{words}"' if len(clause.terms) > 1 else words
    return quoted if clause.field is None else f"{clause.field}:{quoted}"


def _distinct(clauses: Sequence[Clause]) -> list[Clause]:
    """Join like clauses and sort all, as the kernel does a plain query, so that scores agree."""
    found: dict[tuple[object, ...], Clause] = {}
    for clause in clauses:
        terms, offsets, occur, field, is_prefix, weight = clause
        key = terms, offsets, field or "", is_prefix, occur is Occur.EXCLUDED
        if earlier := found.get(key):
            occur = max(occur, earlier.occur, key=_ROLES.__getitem__)
            clause = clause._replace(occur=occur, weight=weight + earlier.weight)
        found[key] = clause
    return [found[key] for key in sorted(found)]
