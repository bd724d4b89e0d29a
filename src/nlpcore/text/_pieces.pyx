"""From SentencePiece's ids to tokens, with no Python string for a piece."""

from libc.stdint cimport int32_t
from libc.string cimport memcmp

from nlpcore.core._native cimport Span
from nlpcore.text._strings cimport Strings, Tokens


def unknown_rows(list rows, int32_t unknown):
    """The indices of the arrays of ids that hold `unknown`."""
    cdef const int32_t[::1] ids
    cdef Py_ssize_t row, i
    found = []
    for row in range(len(rows)):
        ids = rows[row]
        for i in range(ids.shape[0]):
            if ids[i] == unknown:
                found.append(row)
                break
    return found


def spell(list rows, Strings pieces not None, int32_t unknown, dict texts):
    """Each row of ids as the `pieces` that they stand for.

    An unknown piece is spelt as in the text, because a language model may know it so. `texts` has
    each row with one as SentencePiece normalised it, which is its pieces end to end.
    """
    cdef Tokens tokens = Tokens()
    cdef const int32_t[::1] ids
    cdef bytes text
    cdef const char *at
    cdef const char *end
    cdef Py_ssize_t row, i
    cdef Span piece
    cdef size_t length
    tokens.reserve_rows(len(rows))
    for row in range(len(rows)):
        ids, text = rows[row], texts.get(row, b"")
        at = text
        end = at + len(text)
        for i in range(ids.shape[0]):
            if ids[i] == unknown:
                piece = pieces.spans[ids[i + 1]] if i + 1 < ids.shape[0] else Span(0, 0)
                length = distance_to(at, end, pieces.data + piece.start, piece.end - piece.start)
                tokens.append(at, length)
            else:
                piece = pieces.spans[ids[i]]
                length = piece.end - piece.start
                tokens.append(pieces.data + piece.start, length)
            at += min(length, <size_t> (end - at))
        tokens.offsets[row + 1] = tokens.count
    tokens.rows = len(rows)
    return tokens


cdef size_t distance_to(const char *at, const char *end, const char *piece, size_t size) noexcept:
    """To where `piece` next starts after `at`, or to the end if it is empty or absent."""
    cdef const char *found = at + 1
    while size and found + size <= end:
        if memcmp(found, piece, size) == 0:
            return found - at
        found += 1
    return end - at
