"""Steps that add columns to records and drop some, in one read and one write."""

import os
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core import files
from nlpcore.core.checks import check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.strings import Strings, Tokens
from nlpcore.curation.options import Folder, call_with, check_known, check_table, located
from nlpcore.curation.passes import judge_chunks, sample_of, write_shards
from nlpcore.curation.pipeline import Pipeline
from nlpcore.curation.report.summary import Report, is_page, report_of
from nlpcore.curation.report.tally import Tally
from nlpcore.curation.rows import Chunk
from nlpcore.curation.steps.base import Step
from nlpcore.formats.readers import CHUNK_BYTES, Source, TextFile, as_text_file
from nlpcore.formats.records import nesting
from nlpcore.formats.records.base import Needs
from nlpcore.formats.shards import shards_of
from nlpcore.formats.targets import check_not_a_shard
from nlpcore.text.sources import Texts, chunks_of, python_values

# Each is the module in `steps` that has the class KindStep. A short job imports only its own.
KINDS = "classifier", "rules", "perplexity", "threshold", "overlap", "function"

_MAX_BYTES = 1 << 20


class Recipe:
    """Steps that add columns to records and drop some. A dropped record skips the later steps.

    Every step is checked, and its models are loaded, when the recipe is made.

    Args:
        steps: Each is a dict with the keys of a ``[[step]]``, in which a model or a function may
            be the object itself. A function alone is a step too.
        folder: Where the relative names of files start.
    """

    def __init__(
        self, steps: Iterable[Mapping[str, Any] | Callable[..., Any]], folder: PathLike = ""
    ) -> None:
        if isinstance(steps, str | os.PathLike | Mapping):
            raise TypeError("expected a list of steps: open a recipe's file with Recipe.read")
        start = Folder(folder)
        made = [_step(number, step, start) for number, step in enumerate(steps, 1)]
        if not made:
            raise ValueError("a recipe needs at least one [[step]]")
        self._pipeline, self._files = Pipeline(made), start.opened

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read a TOML file. The names of files in it are relative to its folder."""
        if files.place(path).is_dir():
            name = files.display_name(path)
            raise InputError(f"{name} is a folder, not a recipe, which comes before the input")
        with files.reading(path) as stream:
            content = stream.read(_MAX_BYTES + 1)
        with located(files.display_name(path)):
            try:
                recipe = cls(_steps_in(content), files.place(path).parent)
            except TypeError as error:  # The mistake is the file's, and not the caller's.
                raise InputError(str(error)) from error
        recipe._files.append(path)
        return recipe

    @property
    def columns(self) -> dict[str, type]:
        """The columns that `apply` gives, with their types."""
        for name in self._pipeline.added.keys() & {"keep", "reason", "text"}:
            raise ValueError(f"a step adds {name!r}, which is the recipe's own column: rename it")
        own = {"keep": bool, "reason": str} | ({"text": str} if self._pipeline.rewrites else {})
        return self._pipeline.added | own

    @property
    def fields(self) -> list[str]:
        """The fields beside the text that the steps read."""
        return list(self._pipeline.fields)

    @property
    def needs_percentiles(self) -> bool:
        """Whether a record's fate depends on the other records."""
        return bool(self._pipeline.ranking)

    def apply(
        self, texts: Texts, fields: Mapping[str, Any] | None = None
    ) -> dict[str, NDArray[Any]]:
        """The columns that the steps add, with a row for each text. Percentiles are among these.

        ``keep`` tells which texts passed, and ``reason`` names the rule that dropped each other
        one. A text has NaN or None for a step that it did not reach. If a step changes texts,
        ``text`` has them.

        Args:
            texts: Any form of many texts, each a str.
            fields: A column for each of the recipe's `fields`, as a dict or a DataFrame has them.
        """
        names, pipeline = list(self.columns), self._pipeline
        judged, _ = judge_chunks(pipeline, _chunks(texts, fields, pipeline.fields))
        parts = [pipeline.rows(Chunk(Strings())).results(pipeline.rewrites)]
        with Progress("Curating", "texts") as progress:
            for rows in judged:
                parts.append(rows.results(pipeline.rewrites))
                progress.advance(rows.size)
        return {name: np.concatenate([part[name] for part in parts]) for name in names}

    def run(
        self,
        source: Source,
        target: PathLike,
        rank: int = 0,
        world_size: int = 1,
        *,
        dropped: PathLike | None = None,
        report: PathLike | None = None,
        suffix: str | None = None,
        field: str = "text",
        reason_field: str = "reason",
        bad_records: str | None = None,
        encoding: str = "utf-8",
        format: str | None = None,
    ) -> Report:
        """Copy the records that pass, in order and with their new fields, in constant memory.

        Args:
            source: Files, folders or URLs, as for `read_texts`, or the result of that call.
            target: The file or folder to write. A rerun skips a folder's shards that are complete.
            rank: Which of `world_size` jobs this is. They share the shards of one output folder.
            world_size: How many jobs there are.
            dropped: A second file or folder, for the dropped records.
            report: A file for the report: a page with sample texts if it ends in .html, or .json.
                Of several ranks, the one that finds every shard finished writes it.
            suffix: The format of a folder's outputs, such as ``".parquet"``, if not the inputs'.
            field: The field that holds the text.
            reason_field: The field in which a dropped record names the rule that dropped it.
            bad_records: ``"stop"`` at the first, or ``"skip"`` them into ``_<target>.bad``.
            encoding: As for `read_texts`. The output has the same.
            format: As for `read_texts`.
        """
        texts = _records(source, field, encoding, format, bad_records)
        pipeline, takes_samples = self._pipeline, report is not None and is_page(report)
        if dropped is not None and reason_field in pipeline.added:
            raise ValueError(f"a step adds {reason_field!r}: choose another reason_field=")
        named = [files.place(output).resolve() for output in (target, dropped) if output]
        if report is not None and files.place(report).resolve() in named:
            raise ValueError("the report and the records' outputs must differ")
        options: dict[str, Any] = {"dropped": dropped, "suffix": suffix}
        with shards_of(
            texts, target, self.needs_percentiles, rank, world_size, **options
        ) as shards:
            if not shards[0].resumes:
                for output in filter(None, [target, dropped]):
                    files.check_output(output, self._files)
            self._check_report(report, (file for shard in shards for file in shard.sources))
            if shards[0].resumes and report is not None and not takes_samples:
                check_not_a_shard(report, [target, dropped])
            reason = None if dropped is None else reason_field
            found = write_shards(pipeline, shards, self._needs(texts.field), reason, takes_samples)
        if report is not None and not found.unfinished_shards:
            found.save(report)
        return found

    def trial(
        self,
        source: Source,
        records: int = 5000,
        *,
        report: PathLike | None = None,
        field: str = "text",
        bad_records: str | None = None,
        encoding: str = "utf-8",
        format: str | None = None,
    ) -> Report:
        """Report on a sample, and write no records. The other arguments are as for `run`.

        Args:
            records: The size of the sample, which is the first records of files from all over
                the input. Percentiles are those of the sample.
        """
        texts = _records(source, field, encoding, format, bad_records)
        self._check_report(report, sources := texts.files())
        sample = sample_of(sources, self._needs(texts.field), check_integer("records", records, 1))
        judged, limits = judge_chunks(self._pipeline, sample)
        tally, count = Tally(takes_samples=True), 0
        for rows in judged:
            tally.add(rows)
            count += rows.size
        found = report_of(self._pipeline.rules(limits), tally, count, texts.skipped)
        if report is not None:
            found.save(report)
        return found

    def __repr__(self) -> str:
        return f"<Recipe: {', '.join(step.name for step in self._pipeline.steps)}>"

    def _needs(self, field: str) -> Needs:
        # The scores of a null would pass for those of a text.
        return Needs(field, self._pipeline.fields, self._pipeline.added, allows_null=False)

    def _check_report(self, report: PathLike | None, sources: Iterable[TextFile]) -> None:
        if report is not None:
            is_page(report)
            files.check_output(report, [*self._files, *(file.path for file in sources)])


def _steps_in(content: bytes) -> list[Any]:
    if len(content) > _MAX_BYTES:
        raise InputError("it is too large for a recipe, which comes before the input")
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("a recipe is TOML, and must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ". Write a path with / or in 'single quotes'" if b"\\" in content else ""
        raise InputError(f"not TOML: {error}{hint}") from None
    for key in tables:
        check_known("key", key, ["step"])
    if not isinstance(steps := tables.get("step", []), list):
        raise InputError("each step starts with [[step]], in double brackets")
    return steps


def _step(number: int, step: object, folder: Folder) -> Step:
    with located(f"step {number}"):
        table = {"kind": "function", "function": step} if callable(step) else step
        options = dict(check_table("a step", table))
        if "kind" not in options:
            raise ValueError(f"the key 'kind' is missing. Choose from {', '.join(KINDS)}")
        kind = check_known("kind", options.pop("kind"), KINDS)
    with located(f"step {number} ({kind})"):
        module = import_module(f"nlpcore.curation.steps.{kind}")
        made: Step = call_with(getattr(module, f"{kind.title()}Step"), options, folder)
    return made


def _records(
    source: Source, field: str, encoding: str, format: str | None, bad_records: str | None
) -> TextFile:
    texts = as_text_file(source, field, encoding, format, bad_records)
    if not texts.is_format_named and any(map(files.is_standard_stream, texts.paths)):
        raise ValueError("name the files to read, or the format of standard input with format=")
    return texts


def _chunks(texts: Texts, fields: Any, names: Sequence[str]) -> Iterator[Chunk]:
    columns, first = {name: _column(fields, name) for name in names}, 0
    for chunk in chunks_of(texts, CHUNK_BYTES):
        if isinstance(chunk, Tokens):
            raise TypeError("expected each text as a str, not as a list of tokens")
        part = slice(first, first := first + len(chunk))
        if any(len(column) < first for column in columns.values()):
            break
        yield Chunk(chunk, {name: column[part] for name, column in columns.items()}, part.start)
    for name, column in columns.items():
        if len(column) != first:
            raise ValueError(
                f"the field {name!r} has {len(column):,} values, not one for each text"
            )


def _column(fields: Any, name: str) -> Sequence[Any]:
    """The values of a field. Those of ``a.b`` may also be the members b of a column a of dicts."""
    known = () if fields is None else getattr(fields, "column_names", fields)
    outer, _, inner = name.partition(".")
    if name not in known and inner and outer in known:
        return [nesting.value_in(value, inner) for value in _column(fields, outer)]
    if name not in known:
        raise ValueError(f"the recipe reads the field {name!r}: pass its values in fields=")
    column = fields[name]
    if hasattr(column, "to_pylist"):
        return python_values(column)
    return list(column.tolist() if hasattr(column, "tolist") else column)
