"""A recipe's steps, checked against each other, and the way of one batch through them.

A step that needs percentiles cannot judge until every record has been measured. So each such step
takes a pass of its own, which stops there and gives the scores to rank. A pass leaves a memo of
each batch's measures, from which the next one judges the earlier steps without measuring again.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nlpcore.curation.percentiles import NO_GROUP, RANKED, Boundaries
from nlpcore.curation.rows import Chunk, Rows, Rule
from nlpcore.curation.steps.base import Measures, Step

# Both are by the index of a step.
Memo: TypeAlias = dict[int, Measures]
Limits: TypeAlias = dict[int, Boundaries]


class Pipeline:
    """It does not change once it is made, so threads can share it.

    Attributes:
        added: The columns that the steps add, with their types.
        fields: The fields that records must bring with them.
        ranking: The indices of the steps that need percentiles.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.added = {name: kind for step in steps for name, kind in step.adds}
        reads = (name for step in steps for name in step.reads)
        self.fields = list(dict.fromkeys(name for name in reads if name not in self.added))
        self.ranking = [index for index, step in enumerate(steps) if step.percentiles]
        self.rewrites = any(step.rewrites for step in steps)
        _check_names(steps)
        for step, later in reversed(list(pairwise(steps))):
            step.precede(later)

    def rules(self, limits: Limits) -> list[Rule]:
        steps = enumerate(self.steps)
        return [rule for index, step in steps for rule in step.rules(limits.get(index, {}))]

    def rows(self, chunk: Chunk) -> Rows:
        return Rows(chunk, self.added)

    def judge(self, rows: Rows, limits: Limits, memo: Memo, stop: int | None = None) -> Rows:
        """Take a batch through the steps before `stop`. New measures are added to the memo."""
        for index, step in enumerate(self.steps[:stop]):
            if len(rows.alive):
                step.judge(rows, self._measures(index, rows, memo), limits.get(index, {}))
                rows.settle()
        return rows

    def rank(self, rows: Rows, limits: Limits, memo: Memo, index: int) -> NDArray[Any]:
        """Take a batch as far as a step that needs percentiles, for a `RANKED` of each record."""
        ranked = np.zeros(rows.size, RANKED)
        ranked["group"] = NO_GROUP
        if len(self.judge(rows, limits, memo, index).alive):
            measures = self._measures(index, rows, memo)
            scores = ranked["score"][rows.alive] = measures["score"]
            ranked["group"][rows.alive] = np.where(np.isnan(scores), NO_GROUP, measures["group"])
        return ranked

    def _measures(self, index: int, rows: Rows, memo: Memo) -> Measures:
        if index in memo:
            return memo[index]
        measures = self.steps[index].measure(rows)
        if self.steps[index].is_remembered:
            memo[index] = measures
        return measures


def _check_names(steps: Sequence[Step]) -> None:
    """Refuse columns and rules that clash, and a step that reads what is only added later."""
    columns: dict[str, int] = {}
    rules: dict[str, int] = {}
    for number, step in enumerate(steps, 1):
        for name, _ in step.adds:
            for other, earlier in columns.items():
                if f"{name}.".startswith(f"{other}.") or other.startswith(f"{name}."):
                    raise ValueError(
                        f"step {number}: its field {name!r} clashes with the field {other!r} of "
                        f"step {earlier}. Give one of them another name"
                    )
            columns[name] = number
        for rule in step.rules({}):
            if rules.setdefault(rule.name, number) != number:
                raise ValueError(
                    f"step {number}: its rule {rule.name!r} clashes with that of step "
                    f"{rules[rule.name]}. Give one of the steps another name"
                )
    for number, step in enumerate(steps, 1):
        for name in step.reads:
            if columns.get(name, 0) >= number:
                raise ValueError(
                    f"step {number}: it reads {name!r} before step {columns[name]} has added it"
                )
