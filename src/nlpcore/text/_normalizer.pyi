from collections.abc import Callable
from enum import IntFlag

from nlpcore.core.strings import Strings

class Kind(IntFlag):
    STRIPPED = 1
    DIGIT = 2
    POINT = 4
    IN_CONTEXT = 8

class Normalizer:
    def __init__(
        self, rules: Callable[[str], dict[str, tuple[str, int]]], settle: Callable[[str], str]
    ) -> None: ...
    def apply(self, texts: Strings) -> Strings: ...
