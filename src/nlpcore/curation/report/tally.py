"""What each rule has seen and dropped, in constant memory. Tallies of shards add up exactly."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from nlpcore.core.locks import Lock
from nlpcore.curation.report._histogram import Histogram, count_checked
from nlpcore.curation.rows import Check, Rows, Rule

# A rule keeps four lists of samples, which `_Sampler` has in this order.
SAMPLE_KINDS = "failed, nearest", "passed, nearest", "failed, random", "passed, random"
SAMPLES_OF_A_KIND = 2

# A sample shows the start of its text, which on a web page is mostly menus, and then the middle.
_START_CHARACTERS, _MIDDLE_CHARACTERS = 120, 560

_LARGEST = sys.float_info.max  # JSON has no infinity.

_merging = Lock()


class Sample(NamedTuple):
    """The least samples are kept, so the order in which shards are merged does not matter."""

    priority: float
    position: int
    where: str
    value: float
    text: str


class RuleTally:
    """The values of all records that reached a rule's step, and those that this rule dropped."""

    def __init__(self) -> None:
        self.records = self.bytes = 0
        self.passed, self.failed = Histogram(), Histogram()
        self.samples: dict[str, list[Sample]] = {kind: [] for kind in SAMPLE_KINDS}

    def offer(self, kind: str, samples: Sequence[Sample]) -> None:
        self.samples[kind] = sorted([*self.samples[kind], *samples])[:SAMPLES_OF_A_KIND]

    def state(self) -> list[Any]:
        return [self.records, self.bytes, self.passed.state(), self.failed.state(), self.samples]

    def merge(self, state: list[Any]) -> None:
        records, size, passed, failed, samples = state
        self.records, self.bytes = self.records + records, self.bytes + size
        self.passed.merge(passed)
        self.failed.merge(failed)
        for kind, own in samples.items():
            self.offer(kind, list(map(Sample._make, own)))


class Tally:
    """It takes a shard's batches in order, or else the states of other tallies on any threads.

    Attributes:
        bytes: Those of the texts that were kept.
        removed: The bytes that each step cut out of texts that it kept.
    """

    def __init__(self, takes_samples: bool = False) -> None:
        self.bytes, self.removed = 0, Counter[str]()
        self._rules = defaultdict[str, RuleTally](RuleTally)
        self._samplers: dict[tuple[str, ...], _Sampler] | None = {} if takes_samples else None

    def add(self, rows: Rows) -> None:
        self.bytes += int(rows.sizes[rows.alive].sum())
        self.removed.update(rows.removed)
        for check in rows.checks:
            names = tuple(rule.name for rule in check.rules)
            tallies = [self._rules[name] for name in names]
            histograms = [each for own in tallies for each in (own.passed, own.failed)]
            dropped = count_checked(histograms, check.values, check.failed, check.sizes)
            for own, (records, size) in zip(tallies, dropped, strict=True):
                own.records, own.bytes = own.records + records, own.bytes + size
            if self._samplers is not None:
                if names not in self._samplers:
                    self._samplers[names] = _Sampler(check.rules, tallies)
                self._samplers[names].add(check, rows)

    def of(self, rule: str) -> RuleTally:
        return self._rules[rule]

    def state(self) -> dict[str, Any]:
        """All that it knows, in JSON's types."""
        rules = {name: own.state() for name, own in sorted(self._rules.items())}
        return {"bytes": self.bytes, "removed": dict(self.removed), "rules": rules}

    def merge(self, state: dict[str, Any]) -> None:
        with _merging:
            self.bytes += state["bytes"]
            self.removed.update(state["removed"])
            for name, own in state["rules"].items():
                self._rules[name].merge(own)


class _Sampler:
    """Chooses the samples of rules that are checked together. Few batches have any to offer."""

    def __init__(self, rules: Sequence[Rule], tallies: Sequence[RuleTally]) -> None:
        self._tallies = tallies
        self._bounds = np.array([(rule.least, rule.most) for rule in rules]).T[..., None]
        salts = [xxhash.xxh3_64_intdigest(rule.name.encode()) | 1 for rule in rules]
        self._salts = np.array(salts, np.uint64)[:, None]
        # For each kind and rule, this is the priority that a new sample must be below.
        self._worst = np.full((len(SAMPLE_KINDS), len(rules), 1), np.inf)

    def add(self, check: Check, rows: Rows) -> None:
        values = check.values.clip(-_LARGEST, _LARGEST)
        with np.errstate(over="ignore"):
            distances = abs(values - self._bounds).min(0)
        # This hashes a record's place and size, and so does not depend on a file's name.
        keys = (check.indices.astype(np.uint64) + rows.first + 1) * 0x9E3779B97F4A7C15 + check.sizes
        draws = ((keys ^ keys >> 29) * self._salts >> 11).astype(np.float64)
        priorities = np.array([distances, distances, draws, draws])
        is_better = (priorities < self._worst) & np.array([check.failed, ~check.failed] * 2)
        for kind, row in np.argwhere(is_better.any(2)).tolist():
            better, own = np.flatnonzero(is_better[kind, row]), priorities[kind, row]
            samples = [
                _sample(own[column], values[row, column], check, column, rows)
                for column in better[own[better].argsort(kind="stable")[:SAMPLES_OF_A_KIND]]
            ]
            self._tallies[row].offer(SAMPLE_KINDS[kind], samples)
            if len(kept := self._tallies[row].samples[SAMPLE_KINDS[kind]]) == SAMPLES_OF_A_KIND:
                self._worst[kind, row] = kept[-1].priority


def _sample(priority: float, value: float, check: Check, column: int, rows: Rows) -> Sample:
    text = check.texts[index := int(check.indices[column])]
    if (spare := len(text) - _START_CHARACTERS - _MIDDLE_CHARACTERS) > 20:
        middle = text[_START_CHARACTERS + spare // 2 :][:_MIDDLE_CHARACTERS]
        text = f"{text[:_START_CHARACTERS]} […] {middle} […]"
    return Sample(float(priority), rows.first + index, rows.where(index), float(value), text)
