"""What a query asks for, as plain data. No text is an error.

A plain query is its terms, of which a hit needs one. Two rules make it find what people mean:

- If documents have an identifier whole, its parts count for almost nothing, so those rank first.
- A character inside a pair adds to the score, but does not make a hit on its own.

With the syntax, the query is a list of clauses:

    word  prefix*  +required  -excluded  "a required phrase"  field:required
"""

import re
from collections.abc import Callable, Collection, Iterator
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float32s
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text._compounds import DEPTH, IDENTIFIER, IN_PAIR
from nlpcore.text.analyzer import Analyzer

# With this weight, a long text that has an identifier once outranks a title made of its parts.
PART_WEIGHT = 0.002

# For each of some terms, the number of documents that have it.
Frequencies: TypeAlias = Callable[[Strings], NDArray[Any]]

# These are for `bytes.translate` over the roles of ``_compounds.pyx``. The first maps a role to
# whether its term makes a hit, and the second lists the roles that are not those of identifiers.
_SUFFICES = bytes(not role & IN_PAIR for role in range(256))
_NO_IDENTIFIERS = bytes(role for role in range(256) if not role & IDENTIFIER)

# A sign is an operator only before a word or a quote, which leaves --force and a - b as text.
# A minus before a lone letter is text too, since that is a command's option, as in "ls -l".
_PIECE = re.compile(
    r"""(?P<sign>(?!-[A-Za-z](?!\S))[+-](?=[\w"“„「『]))?
        (?:(?P<field>[^\s:"“„「『]+):(?=[^\s:]))?
        (?:["“„「『](?P<quoted>[^"“”」』]*)["“”」』]?(?P<star>\*)?|(?P<bare>[^\s"“„「『]+))""",
    re.VERBOSE,
)
_PREFIX = re.compile(r"(.*\w)\*+", re.DOTALL)


class Occur(Enum):
    OPTIONAL = "optional"  # Unless some clause is required, a hit needs one of these.
    REQUIRED = "required"
    EXCLUDED = "excluded"
    SUPPORTING = "supporting"  # It adds to the score of a hit, and makes none.


class Clause(NamedTuple):
    """A term, or a phrase of terms at some offsets from the first."""

    terms: tuple[str, ...]
    offsets: tuple[int, ...] = (0,)
    occur: Occur = Occur.OPTIONAL
    field: str | None = None
    is_prefix: bool = False  # The last term stands for all those that start with it.
    weight: float = 1.0


class PlainQueries(NamedTuple):
    """A row of terms for each query. An array that would hold only ones is None."""

    terms: Tokens
    weights: Float32s | None
    suffices: NDArray[np.uint8] | None  # whether having the term makes a document a hit


class Piece(NamedTuple):
    """A stretch of a query, with what the operators around it say."""

    text: str
    start: int
    occur: Occur
    field: str | None
    is_prefix: bool


def plain_queries(chunk: Strings, analyzer: Analyzer, frequencies: Frequencies) -> PlainQueries:
    """Queries in which no character is an operator."""
    terms, roles = analyzer.with_roles(chunk)
    # An index from release 0.1.0 has no identifiers, and goes on taking all terms alike.
    if roles is None or not analyzer.identifiers:
        return PlainQueries(terms, None, None)
    has_identifiers = roles.translate(None, _NO_IDENTIFIERS)
    weights = _weights(roles, frequencies(terms)) if has_identifiers else None
    suffices = roles.translate(_SUFFICES)
    return PlainQueries(
        terms, weights, np.frombuffer(suffices, np.uint8) if 0 in suffices else None
    )


def parse(
    text: str, analyzer: Analyzer, searched_fields: Collection[str], frequencies: Frequencies
) -> list[Clause]:
    """The clauses of a query in the syntax."""
    clauses: list[Clause] = []
    words: list[str] = []
    for piece in pieces_of(text, searched_fields):
        if piece.occur is Occur.OPTIONAL and not piece.is_prefix:
            words.append(piece.text)
        elif piece.occur is Occur.OPTIONAL:  # Only its last word is a prefix, as in foo-ba*.
            start = _last_word_start(piece.text, analyzer)
            words.append(piece.text[:start])
            clauses += _phrase(piece._replace(text=piece.text[start:]), analyzer)
        else:
            clauses += _phrase(piece, analyzer)
    if not words:
        return clauses
    terms, weights, suffices = plain_queries(Strings([" ".join(words)]), analyzer, frequencies)
    for at, term in enumerate(terms.tolist()):
        occur = Occur.OPTIONAL if suffices is None or suffices[at] else Occur.SUPPORTING
        weight = 1.0 if weights is None else float(weights[at])
        clauses.append(Clause((term,), occur=occur, weight=weight))
    return clauses


def pieces_of(text: str, searched_fields: Collection[str]) -> list[Piece]:
    """Read the operators. A query that only excludes, such as ``-name``, asks for its words."""
    pieces = list(_pieces(text, searched_fields))
    if all(piece.occur is Occur.EXCLUDED for piece in pieces):
        return [piece._replace(occur=Occur.REQUIRED) for piece in pieces]
    return pieces


def _pieces(text: str, searched_fields: Collection[str]) -> Iterator[Piece]:
    names = {name.lower(): name for name in searched_fields}
    names |= {name: name for name in searched_fields}
    for match in _PIECE.finditer(text):
        typed = match["field"] or ""
        field = names.get(typed) or names.get(typed.lower())
        is_quoted = match["quoted"] is not None
        start, end = match.span("quoted" if is_quoted else "bare")
        if typed and not field:  # It is text, as in a URL or in error:"no space".
            if is_quoted:
                yield Piece(typed, match.start("field"), Occur.OPTIONAL, None, False)
            else:
                start = match.start("field")
        prefix = _PREFIX.fullmatch(text, start, end)
        if match["sign"] == "-":
            occur = Occur.EXCLUDED
        else:
            occur = Occur.REQUIRED if match["sign"] or field or is_quoted else Occur.OPTIONAL
        words = prefix[1] if prefix else text[start:end]
        yield Piece(words, start, occur, field, bool(prefix or match["star"]))


def _phrase(piece: Piece, analyzer: Analyzer) -> list[Clause]:
    """The clause that matches all of a piece, or none if it has no terms."""
    found = _outermost(piece.text, analyzer)
    typed = _outermost(piece.text, analyzer.unrefined) if piece.is_prefix else []
    if typed:
        # A prefix may be a stop word, and its stem may end otherwise, as happi does for happy.
        last, position = typed[-1]
        stem = found.pop()[0] if found and found[-1][1] == position else last
        while not last.startswith(stem):
            stem = stem[:-1]
        found.append((stem or last, position))
    if not found:
        return []
    terms, positions = zip(*found, strict=True)
    offsets = tuple(position - positions[0] for position in positions)
    return [Clause(terms, offsets, piece.occur, piece.field, bool(typed))]


def _outermost(text: str, analyzer: Analyzer) -> list[tuple[str, int]]:
    """The terms of a text that are inside no other, with their positions, in that order."""
    terms, positions, _, roles = analyzer.placed(Strings([text]))
    placed = zip(terms.tolist(), positions.tolist(), roles or bytes(len(terms)), strict=True)
    kept = [(term, position) for term, position, role in placed if not role & (DEPTH | IN_PAIR)]
    if analyzer.ngram_range[0] == 1 < analyzer.ngram_range[1]:  # The words imply their n-grams.
        kept = [(term, position) for term, position in kept if " " not in term]
    return sorted(kept, key=lambda found: found[1])


def _last_word_start(text: str, analyzer: Analyzer) -> int:
    """Where the longest of the terms that end last begins."""
    places = analyzer.unrefined.located(text).places.tolist()
    start: int = min(places, key=lambda place: (-place[1], place[0]), default=[0])[0]
    return start


def _weights(roles: bytes, frequencies: NDArray[Any]) -> Float32s:
    """Each term's weight, which falls for each identifier around it that some document has."""
    weights = []
    by_depth = [1.0, 1.0, 1.0]  # the weight of a term inside the latest identifiers
    for role, frequency in zip(roles, frequencies.tolist(), strict=True):
        weights.append(weight := by_depth[role & DEPTH])
        if role & IDENTIFIER:
            by_depth[(role & DEPTH) + 1] = weight * PART_WEIGHT if frequency else weight
    return np.array(weights, np.float32)
