"""Progress bars that appear only when a job turns out to be long."""

import math
import time
from typing import TYPE_CHECKING, NoReturn, Self

from nlpcore.core.config import shows_progress

if TYPE_CHECKING:
    from tqdm import tqdm

QUIET_SECONDS = 0.5


class Progress:
    """A context manager. Short jobs print nothing and never pay for importing tqdm."""

    def __init__(self, description: str, unit: str, total: int | None = None) -> None:
        self._description, self._unit, self._total = description, unit, total
        self._done = 0
        self._due = time.monotonic() + QUIET_SECONDS
        self._bar: tqdm[NoReturn] | None = None

    def advance(self, amount: int) -> None:
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif time.monotonic() >= self._due:
            self._due = math.inf
            if not shows_progress():
                return
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._description,
                total=self._total,
                initial=self._done,
                unit=f" {self._unit}",
                unit_scale=True,
                leave=False,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
