"""The step that holds the signals of a text against thresholds."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nlpcore.core.locks import cached_property
from nlpcore.curation.options import (
    Folder,
    check_bound,
    check_known,
    check_name,
    check_names,
    check_table,
)
from nlpcore.curation.percentiles import Boundaries
from nlpcore.curation.rows import Rows, Rule
from nlpcore.curation.signals import (
    LINE_SIGNALS,
    PRESETS,
    SIGNALS,
    LineRules,
    SignalOptions,
    Threshold,
    clean_lines,
    signals_of,
)
from nlpcore.curation.signals.stop_words import stop_lists_of
from nlpcore.curation.steps.base import Measures, Step


class RulesStep(Step):
    """`min` and `max` are tables by signal, which change a preset's thresholds or add to them.

    A step that removes `lines`, as the preset "c4" does, judges what is left of each text.
    """

    def __init__(
        self,
        folder: Folder,
        *,
        preset: str | None = None,
        name: str | None = None,
        min: Mapping[str, float] | None = None,
        max: Mapping[str, float] | None = None,
        add: Sequence[str] = (),
        stop_words: Any = None,
        short_line_length: int = 30,
        lines: Mapping[str, Any] | None = None,
    ) -> None:
        if preset is None and not (min or max or add or lines is not None):
            raise ValueError("name a preset, or give thresholds as in min = { words = 50 }")
        thresholds = [] if preset is None else [*PRESETS[check_known("preset", preset, PRESETS)]]
        self.name = check_name("name", (preset or "rules") if name is None else name)
        removes_lines = lines is not None or any(own.signal in LINE_SIGNALS for own in thresholds)
        self._lines = _line_rules(lines or {}) if removes_lines else None
        self.rewrites, self.is_remembered = removes_lines, not removes_lines
        known = (*SIGNALS, *LINE_SIGNALS) if removes_lines else SIGNALS
        _override(thresholds, "min", "least", min or {}, known)
        _override(thresholds, "max", "most", max or {}, known)
        self._rules = [Rule(f"{self.name}:{own.rule}", *own[1:]) for own in _in_force(thresholds)]
        self._least = np.array([rule.least for rule in self._rules], np.float64)[:, None]
        self._most = np.array([rule.most for rule in self._rules], np.float64)[:, None]
        self.adds = [(check_known("signal", own, known), float) for own in check_names("add", add)]
        # The measures have a row for each rule, and then one for each added column.
        self._signals = [str(rule.signal) for rule in self._rules] + [own for own, _ in self.adds]

        if isinstance(stop_words, str | os.PathLike) and folder.place_of(stop_words).is_file():
            # A copy of the step on another machine needs the words themselves.
            stop_words = list(stop_lists_of(folder.file("stop_words", stop_words))[0])
        SignalOptions(stop_words, short_line_length)
        self._wanted = [signal for signal in self._signals if signal in SIGNALS]
        self._options = {}  # An option is left out unless a wanted signal depends on it.
        if "stop_words" in self._wanted:
            self._options["stop_words"] = stop_words
        if "short_line_fraction" in self._wanted:
            self._options["short_line_length"] = short_line_length
        self._identity = [self._signals, self._lines, stop_lists_of(stop_words), short_line_length]
        self._sharers: list[Step] = []  # These later steps get their signals from this one.

    def rules(self, boundaries: Boundaries) -> Sequence[Rule]:
        return self._rules

    def precede(self, later: Step) -> None:
        """Rules that follow one another take their signals from one pass over each text."""
        if not isinstance(later, RulesStep) or later.rewrites or not later._signals:
            return
        if self._options | later._options == later._options | self._options:
            self._wanted = list(dict.fromkeys(self._wanted + later._wanted))
            self._options |= later._options
            self._sharers = [later, *later._sharers]

    def measure(self, rows: Rows) -> Measures:
        if self in rows.shared:
            alive, found = rows.shared[self]
            return {"values": self._stacked(found)[:, alive.searchsorted(rows.alive)]}
        texts, found = (
            (rows.texts, {}) if self._lines is None else clean_lines(rows.texts, self._lines)
        )
        if self._wanted:
            found |= signals_of(texts, self._wanted, self._prepared)
        rows.shared.update(dict.fromkeys(self._sharers, (rows.alive, found)))
        if self.rewrites:
            rows.shared[self, "texts"] = texts
        return {"values": self._stacked(found)}

    def judge(self, rows: Rows, measures: Measures, boundaries: Boundaries) -> None:
        count = len(self._rules)
        for (signal, _), column in zip(self.adds, measures["values"][count:], strict=False):
            rows.add(signal, column)
        if count:
            values = measures["values"][:count]
            rows.check(self._rules, values, (values < self._least) | (values > self._most))
        if self.rewrites:
            rows.rewrite(self.name, rows.shared[self, "texts"])

    def identity(self) -> object:
        return self._identity

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}

    @cached_property
    def _prepared(self) -> SignalOptions:
        return SignalOptions(**self._options)

    def _stacked(self, found: Measures) -> Any:
        return np.array([found[signal] for signal in self._signals], np.float64, ndmin=2)


def _line_rules(lines: object) -> LineRules:
    table = check_table("lines", lines)
    for key in table:
        check_known("key of lines", key, [field.name for field in dataclasses.fields(LineRules)])
    return LineRules(**table)


def _override(
    thresholds: list[Threshold], option: str, side: str, table: object, known: Sequence[str]
) -> None:
    """Move the thresholds that limit a signal on this side, or add one if there is none."""
    for signal, value in check_table(option, table).items():
        check_known("signal", signal, known)
        bound: dict[str, Any] = {side: check_bound(f"{option}.{signal}", value)}
        places = [
            place
            for place, own in enumerate(thresholds)
            if own.signal == signal and math.isfinite(getattr(own, side))
        ]
        for place in places:
            thresholds[place] = thresholds[place]._replace(**bound)
        if not places:
            thresholds.append(Threshold(f"{option}_{signal}", signal, **bound))


def _in_force(thresholds: list[Threshold]) -> list[Threshold]:
    """Those that an infinite bound has not switched off. They must leave some value to keep."""
    for own in thresholds:
        most = min(other.most for other in thresholds if other.signal == own.signal)
        if own.least > most:
            raise ValueError(
                f"min and max of {own.signal} are in the wrong order: "
                f"{own.least:g} is above {most:g}"
            )
    return [own for own in thresholds if (own.least, own.most) != (-math.inf, math.inf)]
