from nlpcore.core.arrays import Int32s
from nlpcore.core.strings import Tokens

DEPTH: int
IDENTIFIER: int
PAIR: int
IN_PAIR: int

def with_identifiers(words: Tokens) -> tuple[Tokens, bytes | None]: ...
def with_pair_roles(terms: Tokens, roles: bytes | None) -> bytes | None: ...
def positions_of(terms: Tokens, roles: bytes | None) -> Int32s: ...
