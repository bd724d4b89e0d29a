"""What an index's options came to when it was first filled."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from nlpcore.core.checks import check_choice, check_number
from nlpcore.search.ranking import SCORINGS, Scoring
from nlpcore.text.analyzer import Analyzer

_MOST_FIELD_WEIGHT = 1e6


class Settings(NamedTuple):
    analyzer: Analyzer
    scoring: Scoring
    quality_weight: float
    store_text: bool
    field_weights: dict[str, float]  # "text" comes first
    unstored_fields: list[str]
    has_positions: bool
    text_alias: str | None

    @classmethod
    def checked(
        cls,
        analyzer: Analyzer,
        scoring: tuple[str, float, float],
        quality_weight: float,
        store_text: bool,
        field_weights: Mapping[str, float] | None = None,
        unstored_fields: Iterable[str] = (),
        has_positions: bool = True,
        text_alias: str | None = None,
    ) -> Self:
        name, k1, b = scoring
        if not isinstance(field_weights, Mapping | None):
            raise TypeError(
                f"field_weights maps names to numbers, and is not {field_weights!r:.40}"
            )
        weights = {
            str(field): check_number(f"the weight of {field!r}", weight, 0, _MOST_FIELD_WEIGHT)
            for field, weight in (field_weights or {}).items()
        }
        unstored = [unstored_fields] if isinstance(unstored_fields, str) else list(unstored_fields)
        for field in unstored:
            if field not in weights or field == "text":
                raise ValueError(
                    f"unstored_fields has {field!r}, which must be in field_weights and not 'text'"
                )
        return cls(
            analyzer,
            Scoring(
                check_choice("scoring", name, SCORINGS),
                check_number("k1", k1, 0),
                check_number("b", b, 0, 1),
            ),
            check_number("quality_weight", quality_weight, 0),
            bool(store_text),
            {"text": 1.0} | weights,
            unstored,
            bool(has_positions),
            None if text_alias is None else str(text_alias),
        )

    def fields_by_name(self) -> dict[str, str]:
        """The searched field that each name in a query means."""
        aliases = {self.text_alias: "text"} if self.text_alias else {}
        return aliases | {field: field for field in self.field_weights}
