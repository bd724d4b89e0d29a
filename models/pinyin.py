"""The shipped pinyin decoder: a lexicon, and a word bigram model.

The model is a pruned mixture of open-gram's with one of open text, which backs off to
the counts of the word lists.
"""

import math
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path

import opencc
from pypinyin import Style, lazy_pinyin, pinyin

import nlpcore as nc
from nlpcore.chinese.pinyin.foreign import FOREIGN_WORD
from nlpcore.chinese.pinyin.syllables import parse_reading
from nlpcore.decode.language import unigram_logprobs
from nlpcore.formats.pairs import as_pairs

import open_gram
import sources

HAN_RUN = re.compile("[一-鿿]+")
CLAUSE = re.compile("[一-鿿0-9A-Za-z.%]*[一-鿿][一-鿿0-9A-Za-z.%]*")
FOREIGN_RUN = re.compile("[^一-鿿]+")
NO_VOWEL = re.compile(r"\bh?(?:m|n|ng)\d?\b")  # with these, NBA would be pinyin
TONE3 = {"style": Style.TONE3, "neutral_tone_with_five": True}

TEXTS = "wiki", "gov", "laws_sample", "cases", "kdconv", "ntrex"

# Chosen on held-out open text, and on the first 17,000 lines of People's Daily of January 1998.
LEAST_JIEBA_COUNT = 20
WORDFREQ_WORDS = 200_000
# The parts of the unigram probabilities.
SHARES = {
    "rime": 0.35,
    "jieba": 0.35,
    "text": 0.3,
    "cedict": 0.01,
    "open-gram": 0.1,
    "wordfreq": 0.5,
}
OPEN_GRAM_WEIGHT = 0.33
NGRAMS, BITS = 2_400_000, 6
DISCOUNT = 0.9
NOVELTY = 3.0  # the weight of the unigrams, besides what discounting frees


def word_counts(data: Path) -> dict[str, Counter[str]]:
    rime = Counter[str]()
    for word, _, count, _ in as_pairs(data / "lex_pinyin_simp.tsv.xz"):
        rime[word] += int(count) + 1
    jieba = {word: n for word, (n, _) in sources.jieba_words().items() if n >= LEAST_JIEBA_COUNT}
    cedict = Counter(word for word, _ in sources.cedict_readings() if len(word) <= 4)
    simplify = opencc.OpenCC("t2s").convert
    lists = {"rime": rime, "jieba": jieba, "cedict": cedict, "wordfreq": sources.wordfreq("zh")}
    found = {
        name: Counter(
            {w: n for w, n in counts.items() if HAN_RUN.fullmatch(w) and simplify(w) == w}
        )
        for name, counts in lists.items()
    }
    return found | {"wordfreq": Counter(dict(found["wordfreq"].most_common(WORDFREQ_WORDS)))}


def mixed(counts: dict[str, Counter[str]]) -> Counter[str]:
    unigrams = Counter[str]()
    for name, words in counts.items():
        weight = SHARES[name] / sum(SHARES[part] for part in counts) / words.total()
        for word, count in words.items():
            unigrams[word] += weight * count
    return unigrams


def clauses(data: Path) -> Iterator[str]:
    """The open text between its punctuation marks, with a 0 for each number or foreign word."""
    for name in TEXTS:
        lines = nc.read_texts(data / "open" / f"{name}.model-labelled.pos.txt.xz", format="lines")
        for line in lines:
            text = "".join(pair.rpartition("/")[0] for pair in line.split())
            yield from (FOREIGN_RUN.sub("0", clause) for clause in CLAUSE.findall(text))


def rare_words() -> Iterator[str]:
    """The words that the lexicon lacks, which as text show what characters go together in names."""
    entries = sources.jieba_words().items()
    return (w for w, (n, _) in entries if n < LEAST_JIEBA_COUNT and HAN_RUN.fullmatch(w))


def arpa(unigrams: Counter[str], sentences: Iterable[list[str]]) -> Iterator[str]:
    """Absolute discounting. Two decimals are enough, and they compress."""
    followers = defaultdict(Counter)
    for words in sentences:
        for first, second in pairwise(["<s>", *words, "</s>"]):
            followers[first][second] += 1
    ends = followers["<s>"].total() / sum(map(Counter.total, followers.values()))
    unigrams = {word: p * (1 - ends) for word, p in unigrams.items()}
    unigrams |= {"</s>": ends, "<unk>": 1e-8, "<s>": 1e-99}
    totals = {word: seen.total() + NOVELTY for word, seen in followers.items()}
    rest = {word: (DISCOUNT * len(followers[word]) + NOVELTY) / n for word, n in totals.items()}
    yield f"\\data\\\nngram 1={len(unigrams)}\nngram 2={sum(map(len, followers.values()))}\n"
    yield "\\1-grams:"
    for word, p in unigrams.items():
        yield f"{math.log10(p):.2f}\t{word}\t{math.log10(rest.get(word, 1)):.2f}"
    yield "\n\\2-grams:"
    for first, seen in followers.items():
        for second, count in seen.items():
            p = (count - DISCOUNT) / totals[first] + rest[first] * unigrams[second]
            yield f"{math.log10(p):.2f}\t{first} {second}"
    yield "\n\\end\\"


def readings(data: Path, unigrams: Counter[str]) -> Iterator[tuple[str, str, float]]:
    """pypinyin's reading of each word, and those that the lists give, with their shares."""
    listed = defaultdict(Counter)
    for word, reading, count, _ in as_pairs(data / "lex_pinyin_simp.tsv.xz"):
        listed[word][tuple(parse_reading(reading)[0])] += count + 1
    toned = defaultdict(list)
    for word, reading in sources.cedict_readings():
        if word in unigrams and "xx" not in reading and len(reading.split()) == len(word):
            toned[word].append(reading.lower())
    for word, probability in unigrams.items():
        usual = " ".join(lazy_pinyin(word, **TONE3))
        others = pinyin(word, heteronym=True, **TONE3)[0] if len(word) == 1 else []
        if not usual.isascii():
            continue
        spellings = dict.fromkeys([usual, *toned[word], *others])
        spellings = [r.replace(" r5", " er5") for r in spellings if not NO_VOWEL.search(r)]
        keys = {reading: tuple(parse_reading(reading)[0]) for reading in spellings}
        keys |= {
            " ".join(key): key
            for key in listed[word]
            if key not in keys.values() and not NO_VOWEL.search(" ".join(key))
        }
        shares = {
            reading: 0.3 * (reading == usual)
            + 0.02 * (reading in toned[word])
            + listed[word][key] / (listed[word].total() or 1) / list(keys.values()).count(key)
            for reading, key in keys.items()
        }
        total = sum(shares.values())
        yield from ((word, r, probability * s / total) for r, s in shares.items() if s)


def bigram_model(counts: dict[str, Counter[str]], texts: Iterable[str]) -> nc.NgramModel:
    cut = nc.Segmenter.from_dictionary(mixed(counts)).cut_stream(texts)
    sentences = [[FOREIGN_WORD if word == "0" else word for word in words] for words in cut]
    unigrams = mixed(counts | {"text": Counter(word for words in sentences for word in words)})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bigrams.arpa")
        path.write_text("\n".join(arpa(unigrams, sentences)) + "\n", "utf-8")
        return nc.NgramModel.load(path)


def unigrams_of(model: nc.NgramModel) -> Counter[str]:
    probabilities = (10.0 ** unigram_logprobs(model)).tolist()
    pairs = zip(model.vocabulary_, probabilities, strict=True)
    return Counter({word: p for word, p in pairs if HAN_RUN.fullmatch(word)})


def build(data: Path, sunpinyin: Path) -> nc.PinyinDecoder:
    theirs = open_gram.read(sunpinyin)
    counts = word_counts(data) | {"open-gram": unigrams_of(theirs)}
    own = bigram_model(counts, chain(clauses(data), rare_words()))
    mixture = nc.NgramModel.mix([own, theirs], [1 - OPEN_GRAM_WEIGHT, OPEN_GRAM_WEIGHT])
    model = mixture.entropy_prune(size=NGRAMS).compact(BITS)
    return nc.PinyinDecoder(readings(data, unigrams_of(model)), model)
