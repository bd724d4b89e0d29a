"""Segmenting by a conditional random field over the gaps between units.

A unit's tag says which of the gaps beside it are cut, which gives the usual four: middle, end,
beginning and single. A feature is a row of `weights` with an int16 for each tag, packed as
``sum(weight << 16 * tag)`` so that one addition adds all four.

A cell of the trie holds ``pair << 12 | word class``. `pair` numbers the pairs of units that have
weights. A word's class is ``group << 6 | rarity``, or 0 where no word ends.
"""

cimport cython
from libc.math cimport M_LN10
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

from nlpcore.core._native cimport prefetch, reserve, select
from nlpcore.decode._lattice cimport Edge, Node, add_edge, link
from nlpcore.decode._search cimport Grammar
from nlpcore.decode._trie cimport ROOT, Cell, cells_of, child_of
from nlpcore.decode.segmentation._engine cimport (
    CUT,
    JOIN,
    MAX_WORD,
    Engine,
    Workspace,
    gap_at,
)
from nlpcore.decode.segmentation._units cimport (
    KINDS,
    MAX_UNITS,
    SPACE,
    Text,
    decode_utf8,
    scan,
    stands_alone,
)
from nlpcore.text._strings cimport Strings

cdef enum:
    MIDDLE, END, BEGINNING, SINGLE  # 2 * (cut before) + (cut after)

cdef enum:
    PAD = 2  # units of context on either side
    BORDER = SPACE  # the symbol beyond a line. Below KINDS, a symbol is any other unit of its kind
    CLASS_BITS = 12
    RARITY_BITS = 6
    RARITIES = 1 << RARITY_BITS
    RARITY_STEPS = 7  # to a power of ten
    SCALE = 32  # units of weight to a nat
    CERTAIN = 1 << 20  # more than any unit's weights add up to
    LONGEST_CHOICE = 12  # units in a runner-up's word

    # A place is a position within a word of 1, 2, 3 or more units, as in `place_in`.
    PLACES = 16
    LENGTHS = 8
    # The rows of each group of features.
    KIND_ROWS = 0
    REPEAT_ROWS = KIND_ROWS + KINDS * KINDS * KINDS
    LENGTH_ROWS = REPEAT_ROWS + 32 * PLACES
    CLASS_ROWS = LENGTH_ROWS + LENGTHS * LENGTHS * LENGTHS
    GROUP_ROWS = CLASS_ROWS + 16 * PLACES
    NEIGHBOUR_ROWS = GROUP_ROWS + 64 * PLACES
    RARE_NEIGHBOUR_ROWS = NEIGHBOUR_ROWS + PLACES * PLACES * PLACES
    RIVAL_ROWS = RARE_NEIGHBOUR_ROWS + 8 * 8 * 8 * 4
    SYMBOL_ROWS = RIVAL_ROWS + 16 * 16 * PLACES
    SYMBOL_SLOTS = 16
    PAIR_SLOTS = 4
    FEATURES = 16

LAYOUT = {
    "class_bits": CLASS_BITS,
    "rarity_bits": RARITY_BITS,
    "rarity_steps": RARITY_STEPS,
    "scale": SCALE,
    "symbol_rows": SYMBOL_ROWS,
    "symbol_slots": SYMBOL_SLOTS,
    "pair_slots": PAIR_SLOTS,
    "features": FEATURES,
}


cdef struct Unit:
    uint32_t symbol
    uint32_t pair  # the value of the cell for it and the next unit
    uint16_t word_class  # of the word that holds it on the best path through the dictionary
    uint8_t place  # in that word
    uint8_t kind
    # The longest words of the dictionary that begin at it, end at it and hold it within them.
    uint8_t begins
    uint8_t ends
    uint8_t covers
    uint8_t came_from  # bit g: the gap before it on the best path that has g after it


# A walk down the trie from a unit.
cdef struct Walk:
    uint32_t start
    uint32_t node
    uint32_t value  # the cell that is to be tried next, or the class of the word that was found


cdef struct Scratch:
    Unit units[MAX_UNITS + 2 * PAD]
    Walk walks[MAX_UNITS + PAD]
    Walk found[MAX_UNITS + PAD]


@cython.final
cdef class CharacterEngine(Engine):
    """The caller vouches that `weights` has rows for every symbol, and for every pair in `trie`."""

    cdef const Cell *cells
    cdef const uint32_t *symbols
    cdef const uint64_t *weights
    cdef uint32_t pair_rows
    cdef object owner

    def __init__(self, trie, const uint32_t[::1] symbols, const uint64_t[::1] weights):
        self.owner, self.grammar = (trie, symbols, weights), Grammar()
        self.cells, self.symbols, self.weights = cells_of(trie), &symbols[0], &weights[0]
        self.pair_rows = SYMBOL_ROWS + trie.alphabet_size * SYMBOL_SLOTS
        self.unknown_label = RARITIES // 2

    def features(self, const uint32_t[::1] table, Strings texts not None, int32_t[:, ::1] out):
        """Writes the features of every unit. `out` has a row for each."""
        cdef Workspace work = Workspace(self)
        cdef size_t done = 0, index, size, at, i
        cdef const Unit *units
        with nogil:
            for index in range(texts.count):
                size = texts.spans[index].end - texts.spans[index].start
                reserve(&work.own_characters, 4 * size)
                work.text, at = Text(<uint32_t *> work.own_characters.data, 0, &table[0]), 0
                work.text.length = decode_utf8(
                    texts, index, <uint32_t *> work.own_characters.data, NULL
                )
                while at < work.text.length:
                    scan(&work.text, at, &work.window)
                    self.propose(work)
                    work.words.find_best_path()
                    units = mark_best_path(work)
                    for i in range(work.window.count):
                        list_features(units + i, self.pair_rows, <uint32_t *> &out[done + i, 0])
                    done += work.window.count
                    at = work.window.starts[work.window.count]

    cdef int propose(self, Workspace work) except -1 nogil:
        """All walks take one step before any takes the next, so their cache misses overlap."""
        cdef Scratch *scratch = <Scratch *> reserve(&work.scratch, sizeof(Scratch))
        cdef Unit *units = scratch.units + PAD
        cdef Walk *walks = scratch.walks
        cdef const Cell *cells = self.cells
        cdef Py_ssize_t count = work.window.count, unit
        cdef uint32_t symbol, kind, node, word_class
        for unit in range(count):
            symbol, kind = self.symbols[work.window.codes[unit]], work.window.kinds[unit]
            symbol = select(symbol != 0, symbol, kind)
            units[unit] = Unit(symbol, 0, 0, 0, kind, 0, 0, 0, 0)
            prefetch(cells + cells[0].base + symbol)
            prefetch(self.weights + SYMBOL_ROWS + symbol * SYMBOL_SLOTS)
            prefetch(self.weights + SYMBOL_ROWS + symbol * SYMBOL_SLOTS + 8)
        for unit in range(PAD):  # as spaces would be
            units[-1 - unit] = units[count + unit] = Unit(BORDER, 0, 0, 1, BORDER, 0, 0, 0, 0)

        work.words.clear(count)
        cdef Edge *edges = work.words.edges
        cdef Node *nodes = work.words.nodes
        for unit in range(count):
            node = child_of(cells, ROOT, units[unit].symbol)
            word_class = cells[node].value & ((1 << CLASS_BITS) - 1)
            edges[unit + 1] = Edge(0, unit + 1, score_of(word_class), word_class)
            nodes[unit].first = unit + 1
            symbol = select(node != ROOT, units[unit + 1].symbol, 0)
            walks[unit] = Walk(unit, node, cells[node].base + symbol)
            prefetch(cells + walks[unit].value)
        work.words.size = count + 1
        if (node := child_of(cells, ROOT, BORDER)) != ROOT:
            scratch.units[PAD - 1].pair = cells[child_of(cells, node, units[0].symbol)].value

        cdef size_t length, walking = self.advance(work, scratch, count, 2)
        for length in range(3, <size_t> MAX_WORD + 1):
            if not walking:
                break
            walking = self.advance(work, scratch, walking, length)
        return 0

    cdef inline Py_ssize_t advance(
        self, Workspace work, Scratch *scratch, size_t walking, size_t length
    ) except -1 nogil:
        """Adds the words of `length` units, and returns the number of walks that go on."""
        cdef Unit *units = scratch.units + PAD
        cdef const Cell *cells = self.cells
        cdef const uint64_t *pair_weights = self.weights + self.pair_rows
        cdef size_t count = work.window.count, going_on = 0, words = 0, i, inner
        cdef uint32_t value, word_class, following
        cdef bint matches
        cdef Walk walk
        cdef Cell cell
        for i in range(walking):
            walk = scratch.walks[i]
            cell = cells[walk.value]
            matches = cell.parent == walk.node
            value = select(matches, cell.value, 0)
            if length == 2:
                units[walk.start].pair = value
                prefetch(pair_weights + (value >> CLASS_BITS) * PAIR_SLOTS)
            word_class = value & ((1 << CLASS_BITS) - 1)
            scratch.found[words] = Walk(walk.start, 0, word_class)
            words += (word_class != 0) & (walk.start + length <= count)
            following = select(matches, cell.base, 0) + units[walk.start + length].symbol
            prefetch(cells + following)
            scratch.walks[going_on] = Walk(walk.start, walk.value, following)
            going_on += matches & (cell.base != 0) & (walk.start + length < count)

        work.words.make_room(words)
        cdef uint8_t capped = min(length, <size_t> LENGTHS - 1)
        for i in range(words):
            walk = scratch.found[i]
            link(work.words, walk.start, walk.start + length, score_of(walk.value), walk.value)
            units[walk.start].begins = units[walk.start + length - 1].ends = capped
            for inner in range(1, length - 1):
                units[walk.start + inner].covers = capped
        return going_on

    cdef int decide(self, Workspace work) except -1 nogil:
        """Viterbi with two states, of which only the difference, `lead`, need be kept."""
        cdef Unit *units = mark_best_path(work)
        cdef size_t count = work.window.count, unit, tokens = 0
        cdef int32_t lead = CERTAIN, cut_after, joined_after
        cdef int32_t scores[4]
        for unit in range(count):
            self.score_tags(units + unit, scores)
            cut_after, joined_after = lead + scores[<int> SINGLE], lead + scores[<int> BEGINNING]
            units[unit].came_from = (
                2 * (cut_after > scores[<int> END]) + (joined_after > scores[<int> MIDDLE])
            )
            lead = max(cut_after, scores[<int> END]) - max(joined_after, scores[<int> MIDDLE])
            lead += bias_of(settled_gap(work, units, unit + 1))

        cdef uint32_t is_cut = 1
        for unit in reversed(range(count)):
            is_cut, units[unit].came_from = units[unit].came_from >> is_cut & 1, is_cut
        for unit in range(count):
            work.ends[tokens] = unit + 1
            tokens += units[unit].came_from
        work.token_count = tokens
        return 0

    cdef int list_choices(self, Workspace work) except -1 nogil:
        """Every short word, and the words that `decide` finds, however long."""
        self.decide(work)
        cdef const Unit *units = (<Scratch *> work.scratch.data).units + PAD
        cdef size_t count = work.window.count, token = 0, start, end, last
        cdef int32_t scores[4]
        cdef int32_t total, score
        cdef uint8_t gap
        work.choices.clear(count)
        for start in range(count):
            last = min(start + LONGEST_CHOICE, count)
            if start == (work.ends[token - 1] if token else 0):
                last = max(last, <size_t> work.ends[token])
                token += 1
            if gap_at(work, start) == JOIN:
                continue
            total = 0
            for end in range(start + 1, last + 1):
                self.score_tags(units + end - 1, scores)
                score = total + scores[<int> (SINGLE if end == start + 1 else END)]
                total += scores[<int> (BEGINNING if end == start + 1 else MIDDLE)]
                gap = settled_gap(work, units, end)
                if gap != JOIN:
                    add_edge(work.choices, start, end, score / (SCALE * M_LN10), 0)
                if gap == CUT:
                    break
        return 0

    cdef inline void score_tags(self, const Unit *unit, int32_t *scores) noexcept nogil:
        cdef uint32_t rows[FEATURES]
        cdef uint64_t total = 0x8000800080008000u  # keeps every sum from borrowing from the next
        cdef int i
        list_features(unit, self.pair_rows, rows)
        for i in range(FEATURES):
            total += self.weights[rows[i]]
        for i in range(4):
            scores[i] = <int32_t> (total >> 16 * i & 0xFFFF) - 0x8000


cdef inline float score_of(uint32_t word_class) noexcept nogil:
    """An unknown unit, of class 0, is as rare as can be."""
    return <int> ((word_class - 1) % RARITIES + 1) * <float> (-1.0 / RARITY_STEPS)


cdef inline uint8_t settled_gap(Workspace work, const Unit *units, size_t unit) noexcept nogil:
    cdef uint8_t gap = gap_at(work, unit)
    return gap if gap else stands_alone(units[unit - 1].kind) | stands_alone(units[unit].kind)


cdef inline int32_t bias_of(uint8_t gap) noexcept nogil:
    return CERTAIN * ((gap == CUT) - (gap == JOIN))


cdef inline uint32_t place_in(uint32_t offset, uint32_t length) noexcept nogil:
    """1; 2 and 3; 4 to 6; and in a longer word 7 to 10 for the first two and the last two."""
    cdef uint32_t in_short = length * (length - 1) // 2 + 1 + offset
    cdef uint32_t in_long = select(
        offset < 2, 7 + offset, select(offset + 2 >= length, 11 + offset - length, 11)
    )
    return select(length <= 3, in_short, in_long)


cdef Unit *mark_best_path(Workspace work) noexcept nogil:
    cdef Unit *units = (<Scratch *> work.scratch.data).units + PAD
    cdef const Node *nodes = work.words.nodes
    cdef const Edge *edges = work.words.edges
    cdef uint32_t start = 0, end = 0, word_class = 0, unit
    cdef const Edge *edge
    cdef bint starts
    for unit in range(work.window.count):
        edge, starts = edges + nodes[unit].choice, unit == end
        start, end = select(starts, unit, start), select(starts, edge.end, end)
        word_class = select(starts, edge.label, word_class)
        units[unit].word_class, units[unit].place = word_class, place_in(unit - start, end - start)
    return units


cdef inline uint32_t rarity_of(const Unit *unit) noexcept nogil:
    return (unit.word_class - 1u) % RARITIES


cdef inline void list_features(const Unit *unit, uint32_t pair_rows, uint32_t *rows) noexcept nogil:
    cdef const Unit *previous = unit - 1
    cdef const Unit *following = unit + 1
    cdef uint32_t symbol = unit.symbol, before = previous.symbol, after = following.symbol
    cdef uint32_t place = unit.place
    cdef int slot
    rows[0] = SYMBOL_ROWS + symbol * SYMBOL_SLOTS
    rows[1] = SYMBOL_ROWS + symbol * SYMBOL_SLOTS + place
    rows[2] = SYMBOL_ROWS + before * SYMBOL_SLOTS + 12 + (previous.place == 1)
    rows[3] = SYMBOL_ROWS + after * SYMBOL_SLOTS + 14 + (following.place == 1)
    for slot in range(PAIR_SLOTS):
        rows[4 + slot] = pair_rows + (unit[slot - 2].pair >> CLASS_BITS) * PAIR_SLOTS + slot
    rows[8] = KIND_ROWS + (previous.kind * KINDS + unit.kind) * KINDS + following.kind
    rows[9] = REPEAT_ROWS + place + PLACES * (
        (symbol == before) + 2 * (symbol == after) + 4 * (before == after)
        + 8 * (symbol == (unit - 2).symbol) + 16 * (symbol == unit[2].symbol)
    )
    rows[10] = LENGTH_ROWS + (unit.begins * LENGTHS + unit.ends) * LENGTHS + unit.covers
    rows[11] = CLASS_ROWS + rarity_of(unit) // 4 * PLACES + place
    rows[12] = GROUP_ROWS + (unit.word_class >> RARITY_BITS) * PLACES + place
    rows[13] = NEIGHBOUR_ROWS + (previous.place * PLACES + place) * PLACES + following.place
    rows[14] = RARE_NEIGHBOUR_ROWS + min(place, 4u) - 1 + 4 * (
        rarity_of(previous) // 8 * 64 + rarity_of(unit) // 8 * 8 + rarity_of(following) // 8
    )
    rows[15] = RIVAL_ROWS + place + PLACES * (
        previous.pair % RARITIES // 4 * 16 + unit.pair % RARITIES // 4
    )
