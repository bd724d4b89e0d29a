from nlpcore.decode._search import Grammar
from nlpcore.decode.segmentation._engine import Engine, Matcher

class DictionaryEngine(Engine):
    def __init__(self, matcher: Matcher, unknown_score: float, grammar: Grammar) -> None: ...

class SpacingEngine(DictionaryEngine): ...
