cimport cython
from libc.stdint cimport int32_t

from nlpcore.lm._states cimport Context
from nlpcore.lm.storage._lookup cimport Lookup
from nlpcore.text.encoder cimport Encoded, Encoder


@cython.final
cdef class Scorer:
    cdef Lookup lookup
    cdef Encoder encoder
    cdef bint splits_at_spaces
    cdef Context start  # the context <s>

    cdef double score_str(self, str text, bint bos, bint eos) except? 1
    cdef double total(self, Encoded text, bint bos, bint eos) except? 1
    cdef double score_sentence(self, const int32_t *ids, size_t count, bint bos, bint eos) noexcept
