from libc.stdint cimport int64_t, uint32_t


# What the search holds of a set. Its tokens follow, in order, padded to a whole word.
cdef struct Prefix:
    int64_t index  # of the record
    int64_t place  # of its hashes in the bin
    int64_t partner  # the best match so far, or -1
    double score  # the Jaccard index of that match
    uint32_t size  # of the set
    uint32_t rest  # the set's shingles from the first token on
    uint32_t length  # the number of tokens
    uint32_t reach  # the number of tokens that may be the first that it shares with a match
    int64_t tried_for  # the last record that it was a candidate for


cdef inline uint32_t *tokens_of(const Prefix *prefix) noexcept nogil:
    return <uint32_t *> (prefix + 1)


cdef inline Prefix *after(const Prefix *prefix) noexcept nogil:
    return <Prefix *> (tokens_of(prefix) + prefix.length + prefix.length % 2)
