"""The clauses of a parsed query, as arrays for the kernel."""

from collections.abc import Callable, Sequence

import numpy as np

from nlpcore.core.errors import warn
from nlpcore.core.strings import Tokens
from nlpcore.search._planning import Queries, Role
from nlpcore.search.query import Clause, Occur

_ROLES = {occur: Role[occur.name] for occur in Occur}


def compiled(
    clauses: Sequence[Clause], field_names: Sequence[str], has_positions: bool
) -> tuple[Queries, Callable[[int], Clause]]:
    """The query, and a function from each of its tokens to that token's clause."""
    if not has_positions and any(len(clause.terms) > 1 for clause in clauses):
        warn(
            "this index has no positions, so a phrase finds its terms in any order: "
            "index the documents again"
        )
    clauses = _distinct(clauses)
    owners = [clause for clause in clauses for _ in clause.terms]
    offsets = [offset if has_positions else 0 for clause in clauses for offset in clause.offsets]
    shapes = [
        (len(x.terms), -1 if x.field is None else field_names.index(x.field), x.is_prefix)
        for x in owners
    ]
    queries = Queries(
        Tokens([[term for clause in clauses for term in clause.terms]]),
        np.array([clause.weight for clause in owners], np.float32),
        np.array([_ROLES[clause.occur] for clause in owners], np.uint8),
        np.array(shapes, np.int32),
        np.array(offsets, np.uint32),
    )
    return queries, owners.__getitem__


def spelled(clause: Clause) -> str:
    words = " ".join(clause.terms) + ("*" if clause.is_prefix else "")
    quoted = f'"{words}"' if len(clause.terms) > 1 else words
    return quoted if clause.field is None else f"{clause.field}:{quoted}"


def _distinct(clauses: Sequence[Clause]) -> list[Clause]:
    """Join and sort them, as the kernel does the terms of a plain query, so the scores agree."""
    found: dict[tuple[object, ...], Clause] = {}
    for clause in clauses:
        terms, offsets, occur, field, is_prefix, weight = clause
        key = terms, offsets, field or "", is_prefix, occur is Occur.EXCLUDED
        if earlier := found.get(key):
            occur = max(occur, earlier.occur, key=_ROLES.__getitem__)
            clause = clause._replace(occur=occur, weight=weight + earlier.weight)
        found[key] = clause
    return [found[key] for key in sorted(found)]
