"""The textbook definitions, with dicts and no regard for speed."""

import math
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path


def count_ngrams(sentences, order):
    counts = Counter()
    for sentence in sentences:
        words = ("<s>", *sentence.split(), "</s>")
        for length in range(1, order + 1):
            counts.update(words[i : i + length] for i in range(len(words) - length + 1))
    return counts


def successors_of(counts):
    successors = defaultdict(dict)
    for ngram, count in counts.items():
        if ngram != ("<s>",):
            successors[ngram[:-1]][ngram[-1]] = count
    return successors


def predicted_words(counts):
    return sorted({ngram[0] for ngram in counts} - {"<s>"} | {"<unk>"})


def kneser_ney(sentences, order, discounts, prune):
    """P(word, context), given each order's three discounts."""
    raw = count_ngrams(sentences, order)
    left_extensions = Counter(ngram[1:] for ngram in raw)
    successors = successors_of(
        {g: c if len(g) == order or g[0] == "<s>" else left_extensions[g] for g, c in raw.items()}
    )
    uniform = 1 / len(predicted_words(raw))

    @cache
    def probability(word, context):
        lower = probability(word, context[1:]) if context else uniform
        if not (seen := successors.get(context)):
            return lower
        kept = {
            w: count - discounts[len(context)][min(count, 3) - 1]
            for w, count in seen.items()
            if raw[*context, w] > prune[len(context)]
        }
        total = sum(seen.values())
        return kept.get(word, 0) / total + (1 - sum(kept.values()) / total) * lower

    return probability


def katz(sentences, order, threshold, prune):
    raw = count_ngrams(sentences, order)
    successors, words = successors_of(raw), predicted_words(raw)
    n = Counter((len(ngram), count) for ngram, count in raw.items())

    def discounted(length, r):
        if length == 1 or r > threshold:
            return r
        trusted = (threshold + 1) * n[length, threshold + 1] / n[length, 1] if n[length, 1] else 1
        r_star = (r + 1) * n[length, r + 1] / n[length, r]
        ratio = (r_star / r - trusted) / (1 - trusted) if trusted < 1 else 0
        return r * ratio if 1e-9 < ratio <= 1 else r - 0.5

    @cache
    def distribution(context):
        lower = distribution(context[1:]) if context else dict.fromkeys(words, 1 / len(words))
        if not (seen := successors.get(context)):
            return lower
        length = len(context) + 1
        kept = {w: discounted(length, c) for w, c in seen.items() if c > prune[length - 1]}
        total = sum(seen.values())
        if len(kept) == len(words):
            return {w: mass / sum(kept.values()) for w, mass in kept.items()}
        total += sum(kept.values()) == total
        weight = (1 - sum(kept.values()) / total) / sum(lower[w] for w in words if w not in kept)
        return {w: kept[w] / total if w in kept else weight * lower[w] for w in words}

    return lambda word, context: distribution(context)[word]


def parse_arpa(text):
    """{ngram: (log probability, back-off weight)} from tab-separated ARPA text or its path."""
    text = text.read_text("utf-8") if isinstance(text, Path) else text
    rows = (line.split("\t") for line in text.split("\n") if "\t" in line)
    return {tuple(r[1].split(" ")): (float(r[0]), float(r[2]) if r[2:] else 0.0) for r in rows}


def format_arpa(entries, order):
    sections = [[g for g in entries if len(g) == n] for n in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(s)}" for n, s in enumerate(sections, 1))]
    for n, section in enumerate(sections, 1):
        lines += ["", f"\\{n}-grams:"]
        for ngram in section:
            logprob, backoff = entries[ngram]
            lines.append(f"{logprob}\t{' '.join(ngram)}" + (f"\t{backoff}" if n < order else ""))
    return "\n".join([*lines, "", "\\end\\", ""])


def back_off(entries, ngram):
    """The log probability of the last word, and the length of the n-gram that gave it."""
    if ngram in entries:
        return entries[ngram][0], len(ngram)
    if len(ngram) == 1:
        return -100.0, 1
    logprob, length = back_off(entries, ngram[1:])
    return entries.get(ngram[:-1], (0, 0))[1] + logprob, length


def token_scores(entries, order, sentence, bos=True, eos=True):
    words = [word if (word,) in entries else "<unk>" for word in sentence.split()]
    words = ("<s>",) * bos + tuple(words) + ("</s>",) * eos
    return [back_off(entries, words[max(i + 1 - order, 0) : i + 1]) for i in range(bos, len(words))]


def score(entries, order, sentence):
    return math.fsum(logprob for logprob, _ in token_scores(entries, order, sentence))


def classic(sentences, order, smoothing, k=0.1, weights=()):
    """P(word, context) under the estimators that are one formula."""
    raw = count_ngrams(sentences, order)
    successors, size = successors_of(raw), len(predicted_words(raw))

    def probability(word, context):
        seen = successors.get(context, {})
        count, total = seen.get(word, 0), sum(seen.values())
        if smoothing in ("add-k", "laplace"):
            added = 1 if smoothing == "laplace" else k
            return (count + added) / (total + added * size)
        lower = probability(word, context[1:]) if context else 1 / size
        if smoothing == "stupid-backoff":
            return count / total if count else 0.4 * (lower if context else 1 / total)
        if not seen:
            return lower
        if smoothing == "witten-bell":
            return (count + len(seen) * lower) / (total + len(seen))
        weight = 1 if smoothing == "mle" else weights[len(context)]
        return weight * count / total + (1 - weight) * lower

    return probability


def pruning_cost(entries, ngram):
    """The relative entropy in nats of dropping one n-gram, summed over the whole vocabulary."""
    context, words = ngram[:-1], [g[0] for g in entries if len(g) == 1 and g != ("<s>",)]
    before = {w: 10 ** back_off(entries, (*context, w))[0] for w in words}
    lower = {w: 10 ** back_off(entries, (*context[1:], w))[0] for w in words}
    backing_off = [w for w in words if w == ngram[-1] or (*context, w) not in entries]
    weight = sum(before[w] for w in backing_off) / sum(lower[w] for w in backing_off)
    steps = [
        ("</s>",) if context[: i + 1] == ("<s>",) else context[: i + 1] for i in range(len(context))
    ]
    history = 10 ** sum(back_off(entries, step)[0] for step in steps)
    return history * sum(before[w] * math.log(before[w] / (weight * lower[w])) for w in backing_off)
