"""From a query to its clauses' postings and weights, and to the rows that its operators admit."""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from nlpcore.core._native cimport Span, reserve
from nlpcore.core._views cimport start_of
from nlpcore.search._bits cimport set_bits
from nlpcore.search._reading cimport Field, count_live, find_term, live_df, weighed_postings_of
from nlpcore.search._sorted cimport Entry, Word, are_same, key_of, sort_entries
from nlpcore.search._weighing cimport frequency_of, idf_of, is_cosine


@cython.final
cdef class Queries:
    """A row of tokens for each plain query, in which each distinct token is a clause.

    Its count is the sum of its `weights`, and its `Occur` the highest of its `occurs`. Those have
    an item for each token, and are 1 by default.
    """

    def __cinit__(self, Tokens tokens not None, weights=None, occurs=None):
        self.tokens, self.owned = tokens, (weights, occurs)
        if weights is not None:
            self.weights = start_of[float](weights)
        if occurs is not None:
            self.occurs = start_of[uint8_t](occurs)

    def __dealloc__(self):
        free(self.clauses.data)


def parsed_query(list clauses not None, searched_fields):
    """One query, from a list of the `Clause` of ``query.py``."""
    tokens = [term for each in clauses for term in each.terms]
    cdef size_t token = 0, next_prefix = len(tokens), i
    tokens += [each.prefix for each in clauses if each.prefix]
    cdef Queries query = Queries(Tokens([tokens]))
    reserve(&query.clauses, len(clauses) * sizeof(Clause) + 4 * query.tokens.count)
    cdef Clause *clause = <Clause *> query.clauses.data
    cdef uint32_t *all_offsets = <uint32_t *> (clause + len(clauses))
    for terms, offsets, occur, field, prefix, weight in clauses:
        clause[0] = term_clause(query.tokens, token)
        clause.field = -1 if field is None else searched_fields.index(field)
        clause.occur, clause.weight = occur, weight
        clause.phrase.size, clause.phrase.offsets = len(terms), all_offsets + token
        if prefix:
            clause.phrase.prefix, next_prefix = query.tokens.spans + next_prefix, next_prefix + 1
        for i in range(clause.phrase.size):
            all_offsets[token + i] = offsets[i]
        token += clause.phrase.size
        clause += 1
    query.clause_count = len(clauses)
    return query


@cython.final
cdef class Plan:
    """One thread's memory, which holds the latest query that it prepared."""

    def __cinit__(self):
        self.matcher = Matcher()

    def __dealloc__(self):
        free(self.clause_memory.data)
        free(self.postings_memory.data)
        free(self.sorting.data)
        free(self.bits.data)

    cdef int prepare(self, const Index *index, Queries queries, size_t row) except -1 nogil:
        cdef size_t first = queries.tokens.offsets[row], end = queries.tokens.offsets[row + 1]
        cdef size_t views = index.segment_count * index.field_count, i
        cdef Clause *clause
        self.index, self.clause_count, self.matcher.used = index, 0, 0
        self.clauses = <Clause *> reserve(&self.clause_memory, (end - first) * sizeof(Clause))
        if queries.clause_count:
            self.clause_count = queries.clause_count
            memcpy(self.clauses, queries.clauses.data, self.clause_count * sizeof(Clause))
        else:
            count_terms(self, queries, first, end)
        if self.clause_count == 1 and self.clauses.occur == REQUIRED:
            self.clauses.occur = OPTIONAL  # which means the same, and needs no set of rows
        reserve(&self.postings_memory, self.clause_count * views * sizeof(Postings))
        self.postings = <Postings *> self.postings_memory.data
        memset(self.by_occur, 0, sizeof(self.by_occur))
        for i in range(self.clause_count):
            clause = self.clauses + i
            look_up(self, clause, self.postings + i * views)
            self.by_occur[clause.occur] += 1
        weigh(self)
        return 0

    cdef int64_t frequency(self, const Index *index, Strings terms, size_t term) except -1 nogil:
        """The df that a term would have in a query."""
        cdef Clause clause = term_clause(terms, term)
        self.index, self.clause_count = index, 0
        reserve(&self.postings_memory, index.segment_count * index.field_count * sizeof(Postings))
        look_up(self, &clause, <Postings *> self.postings_memory.data)
        return clause.df

    cdef const Postings *postings_in(self, size_t clause, size_t segment) noexcept nogil:
        """A clause's postings in one segment, one for each field."""
        cdef const Index *index = self.index
        return self.postings + (clause * index.segment_count + segment) * index.field_count

    cdef const uint32_t *admitted(
        self, size_t segment, const uint32_t *allowed, bint lists_hits
    ) except? NULL nogil:
        """The live rows among those `allowed` that the operators admit. NULL stands for all.

        Unless it `lists_hits`, it may also admit rows that have no term, and so get no score.
        """
        cdef const Field *field = self.index.views[segment * self.index.field_count].weighing.field
        cdef size_t words = field.word_count, i
        cdef bint needs_one = not self.by_occur[<int> REQUIRED] and (
            lists_hits or self.by_occur[<int> SUPPORTING]
        )
        if self.by_occur[<int> OPTIONAL] == self.clause_count and not needs_one:
            if allowed == NULL or not field.dead_count:
                return field.live if field.dead_count else allowed
        cdef uint32_t *bits = <uint32_t *> reserve(&self.bits, 8 * words)
        cdef uint32_t *found = bits + words
        memcpy(bits, field.live, 4 * words)
        if allowed != NULL:
            keep(bits, allowed, words, 0)
        for i in range(self.clause_count):
            if self.clauses[i].occur == REQUIRED:
                memset(found, 0, 4 * words)
                add_rows(self, i, segment, found)
                keep(bits, found, words, 0)
        if needs_one:
            keep(bits, rows_of_clauses(self, OPTIONAL, segment, found, words), words, 0)
        if self.by_occur[<int> EXCLUDED]:
            keep(bits, rows_of_clauses(self, EXCLUDED, segment, found, words), words, ~0u)
        return bits


cdef inline Clause term_clause(Strings terms, size_t term) noexcept nogil:
    return Clause(Phrase(terms.data, terms.spans + term, NULL, 1, NULL), -1, OPTIONAL, term, 0, 1)


cdef inline Clause clause_at(Queries queries, size_t token) noexcept nogil:
    cdef Clause clause = term_clause(queries.tokens, token)
    if queries.occurs != NULL:
        clause.occur = queries.occurs[token]
    if queries.weights != NULL:
        clause.weight = queries.weights[token]
    return clause


cdef int count_terms(Plan plan, Queries queries, size_t first, size_t end) except -1 nogil:
    cdef size_t size = end - first, i
    reserve(&plan.sorting, size * (2 * sizeof(Entry) + sizeof(Word)))
    cdef Entry *entries = <Entry *> plan.sorting.data
    cdef Word *words = <Word *> (entries + 2 * size)
    cdef Clause *last = NULL
    cdef Clause clause
    cdef Span span
    for i in range(size):
        span = queries.tokens.spans[first + i]
        words[i] = Word(queries.tokens.data + span.start, span.end - span.start, 0, first + i)
        entries[i] = Entry(key_of(words[i].text, words[i].length), words + i)
    sort_entries(entries, entries + size, size)
    for i in range(size):
        clause = clause_at(queries, entries[i].word.index)
        if i and are_same(entries + i - 1, entries + i):
            last.weight, last.occur = last.weight + clause.weight, max(last.occur, clause.occur)
        else:
            last = plan.clauses + plan.clause_count
            last[0] = clause
            plan.clause_count += 1
    return 0


cdef int look_up(Plan plan, Clause *clause, Postings *postings) except -1 nogil:
    """Find a clause in every view, and set its df to the largest among the fields.

    A word that is common in texts then counts for little in titles too, however rare there.
    """
    cdef const Index *index = plan.index
    cdef const Phrase *phrase = &clause.phrase
    cdef const Weighing *weighing
    cdef Span span = phrase.terms[0]
    cdef size_t field, segment, at, df
    cdef int64_t term
    clause.df = 0
    for field in range(index.field_count):
        df = 0
        for segment in range(index.segment_count):
            at = segment * index.field_count + field
            weighing = &index.views[at].weighing
            postings[at] = Postings(weighing.field, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL)
            if clause.field >= 0 and <size_t> clause.field != field:
                continue
            if phrase.size > 1 or phrase.prefix != NULL:
                plan.matcher.match(weighing, phrase, postings + at)
                df += count_live(postings + at)
                continue
            term = find_term(weighing.field, phrase.data + span.start, span.end - span.start)
            if term >= 0:
                postings[at] = weighed_postings_of(weighing.field, term)
                df += live_df(weighing.field, term)
        clause.df = max(clause.df, df)
    return 0


cdef void weigh(Plan plan) noexcept nogil:
    """Turn the clauses' counts into weights. For a cosine, those include the documents' idf."""
    cdef Method method = plan.index.method
    cdef double squares = 0, idf
    cdef Clause *clause
    cdef size_t i
    for i in range(plan.clause_count):
        clause = plan.clauses + i
        if clause.occur == EXCLUDED:
            clause.df = 0
        idf = idf_of(method, clause.df, plan.index.documents) if clause.df else 0
        clause.weight = frequency_of(method, clause.weight) * idf
        if is_cosine(method):
            squares += clause.weight * clause.weight
            clause.weight *= idf
    if squares:
        for i in range(plan.clause_count):
            plan.clauses[i].weight /= sqrt(squares)


cdef void add_rows(Plan plan, size_t clause, size_t segment, uint32_t *bits) noexcept nogil:
    cdef const Postings *postings = plan.postings_in(clause, segment)
    cdef size_t words = postings.field.word_count, i
    for _ in range(plan.index.field_count):
        if postings.dense == NULL:
            set_bits(bits, postings.rows, postings.size)
        else:
            for i in range(words):
                bits[i] |= <uint32_t> postings.ranks[i]
        postings += 1


cdef const uint32_t *rows_of_clauses(
    Plan plan, uint8_t occur, size_t segment, uint32_t *bits, size_t words
) noexcept nogil:
    cdef size_t i
    memset(bits, 0, 4 * words)
    for i in range(plan.clause_count):
        if plan.clauses[i].occur == occur:
            add_rows(plan, i, segment, bits)
    return bits


cdef inline void keep(
    uint32_t *bits, const uint32_t *kept, size_t words, uint32_t flips
) noexcept nogil:
    cdef size_t i
    for i in range(words):
        bits[i] &= kept[i] ^ flips
