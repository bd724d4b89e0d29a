"""What a query asks for, as plain data. No text is an error.

A plain query is its terms, of which a hit needs one. Two rules make it find what people mean:

- If documents have an identifier whole, its parts count for almost nothing, so those rank first.
- A character inside a pair adds to the score, but does not make a hit on its own.

With the syntax, the query is a list of clauses:

    word  prefix*  +required  -excluded  "a required phrase"  field:required
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float32s
from nlpcore.core.strings import Strings, Tokens
from nlpcore.search._planning import Occur
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.compounds import DEPTH, IDENTIFIER, IN_PAIR

# With this weight, a long text that has an identifier once outranks a title made of its parts.
PART_WEIGHT = 0.002

# For each of some terms, the number of documents that have it.
Frequencies: TypeAlias = Callable[[Strings], NDArray[Any]]

# These are for `bytes.translate` over the roles of ``compounds.pyx``. The first maps a role to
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


class Clause(NamedTuple):
    """A term, or a phrase of terms at some offsets from the first."""

    terms: tuple[str, ...]
    offsets: tuple[int, ...] = (0,)
    occur: Occur = Occur.OPTIONAL
    field: str | None = None
    prefix: str = ""  # If there is one, any term that starts with it may stand for the last.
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
    text: str, analyzer: Analyzer, fields_by_name: Mapping[str, str], frequencies: Frequencies
) -> list[Clause]:
    """The clauses of a query in the syntax."""
    clauses: list[Clause] = []
    words: list[str] = []
    for piece in pieces_of(text, fields_by_name):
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


def pieces_of(text: str, fields_by_name: Mapping[str, str]) -> list[Piece]:
    """Read the operators. A query that only excludes, such as ``-name``, asks for its words."""
    pieces, only_excludes = [], True
    for match in _PIECE.finditer(text):
        sign, typed, quoted, star, bare = match.groups()
        field = typed and _field_named(typed, fields_by_name)
        words, start = bare or quoted, match.start("bare" if bare else "quoted")
        if typed and not field:  # It is text, as in a URL or in error:"no space".
            if bare:
                words, start = f"{typed}:{bare}", match.start("field")
            else:
                pieces.append(Piece(typed, match.start("field"), Occur.OPTIONAL, None, False))
                only_excludes = False
        if prefix := words.endswith("*") and _PREFIX.fullmatch(words):
            words = prefix[1]
        if sign == "-":
            occur = Occur.EXCLUDED
        else:
            occur = Occur.REQUIRED if sign or field or not bare else Occur.OPTIONAL
            only_excludes = False
        pieces.append(Piece(words, start, occur, field, bool(prefix or star)))
    return [x._replace(occur=Occur.REQUIRED) for x in pieces] if only_excludes else pieces


def _field_named(typed: str, fields_by_name: Mapping[str, str]) -> str | None:
    """The field of that name, in any case."""
    if typed in fields_by_name:
        return fields_by_name[typed]
    return next((x for name, x in fields_by_name.items() if name.lower() == typed.lower()), None)


def _phrase(piece: Piece, analyzer: Analyzer) -> list[Clause]:
    """The clause that matches all of a piece, or none if it has no terms."""
    terms, positions = _outermost(piece.text, analyzer)
    words, places = _outermost(piece.text, analyzer.unrefined) if piece.is_prefix else ([], [])
    if words and positions[-1:] != places[-1:]:  # A prefix may be a stop word.
        terms.append(words[-1])
        positions.append(places[-1])
    if not terms:
        return []
    offsets = [position - positions[0] for position in positions] if positions[0] else positions
    prefix = words[-1] if words else ""  # It is not stemmed, so fly* finds flies and not flight.
    return [Clause(tuple(terms), tuple(offsets), piece.occur, piece.field, prefix)]


def _outermost(text: str, analyzer: Analyzer) -> tuple[list[str], list[int]]:
    """The terms of a text that are inside no other, and their positions, in that order."""
    placed = analyzer.placed(Strings([text]))
    terms, positions = placed.terms.tolist(), placed.positions.tolist()
    shortest, longest = analyzer.ngram_range
    if placed.roles is None and longest == 1:
        return terms, positions
    kept = [
        index
        for index, role in enumerate(placed.roles or bytes(len(terms)))
        if not role & (DEPTH | IN_PAIR)
        and not (shortest == 1 < longest and " " in terms[index])  # Words imply their n-grams.
    ]
    kept.sort(key=positions.__getitem__)
    return [terms[index] for index in kept], [positions[index] for index in kept]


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
