"""Scoring files of records by perplexity, and filtering them: a recipe of one step."""

from collections.abc import Sequence
from typing import Any

from nlpcore.core.checks import check_number
from nlpcore.core.files import PathLike
from nlpcore.curation.recipe import Recipe
from nlpcore.curation.report.summary import Report
from nlpcore.formats.readers import Source
from nlpcore.lm.model import NgramModel


def score_records(
    model: NgramModel,
    source: Source,
    target: PathLike,
    *,
    field: str = "text",
    score_field: str = "perplexity",
    min_perplexity: float | None = None,
    max_perplexity: float | None = None,
    min_percentile: float | None = None,
    max_percentile: float | None = None,
    buckets: Sequence[float] | None = None,
    bad_records: str | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    rank: int = 0,
    world_size: int = 1,
) -> Report:
    """Copy records in order, each with its `NgramModel.document_perplexity`, in constant memory.

    Args:
        model: What scores the texts.
        source: Files, folders or URLs, as for `read_texts`, or the result of that call.
        target: The file or folder to write. A rerun skips a folder's shards that are complete.
        field: The field that holds the text.
        score_field: The field to add. ``"metadata.perplexity"`` is a nested one.
        min_perplexity: Drop the records below this.
        max_perplexity: Drop the records above this.
        min_percentile: Drop this percentage of all records, from the lowest perplexity up.
        max_percentile: Keep only this percentage of all records, from the lowest perplexity up.
        buckets: Two percentiles, such as CCNet's ``(30, 60)``. Adds the field ``bucket``, with
            ``head`` below the first, ``middle`` below the second, and ``tail``.
        bad_records: ``"stop"`` at the first, or ``"skip"`` them into ``_<target>.bad``.
        encoding: As for `read_texts`. The output has the same.
        format: As for `read_texts`.
        rank: As for `Recipe.run`.
        world_size: As for `Recipe.run`.
    """
    if not isinstance(model, NgramModel):
        raise TypeError(f"model is an NgramModel, not {model!r:.40}: open a file with its load")
    model.backoff_.check_normalised("perplexity")
    if buckets is not None and score_field == "bucket":
        raise ValueError("the field 'bucket' is for the buckets: choose another score_field=")
    least, most = _range("perplexity", min_perplexity, max_perplexity, float("inf"))
    step = {
        "kind": "perplexity",
        "model": model,
        "name": score_field,
        "min": None if min_perplexity is None else least,
        "max": most,
        "percentiles": _range("percentile", min_percentile, max_percentile, 100),
        "buckets": buckets,
    }
    reading: dict[str, Any] = {"field": field, "encoding": encoding, "format": format}
    return Recipe([step]).run(source, target, rank, world_size, bad_records=bad_records, **reading)


def _range(unit: str, least: float | None, most: float | None, top: float) -> tuple[float, float]:
    low = 0 if least is None else check_number(f"min_{unit}=", least, 0, top)
    high = top if most is None else check_number(f"max_{unit}=", most, 0, top)
    if low > high:
        raise ValueError(f"min_{unit}= and max_{unit}= are in the wrong order")
    return low, high
