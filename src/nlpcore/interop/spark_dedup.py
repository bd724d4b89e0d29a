"""De-duplication on Spark, which drops what one machine drops. Needs the extra ``spark``.

Spark's shuffles do what `similarity.groups` does, by the large-star and small-star steps of
Kiveris et al. (2014). Each group then goes whole to a task, which runs the usual search on it.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from nlpcore.core import drafts
from nlpcore.core.arrays import joined, rows_of
from nlpcore.core.config import config
from nlpcore.core.errors import InputError
from nlpcore.core.memory import memory_budget
from nlpcore.core.workspace import Workspace
from nlpcore.curation.dedup import frames
from nlpcore.interop.spark import check_texts
from nlpcore.similarity.matching import partners
from nlpcore.similarity.sketches import Sketcher, Sketches
from nlpcore.text.sources import map_texts

# isort: split
# The import from `spark` has already named the extra, if that is missing.
import pyarrow as pa
from pyspark.sql import Window
from pyspark.sql import functions as sql
from pyspark.sql.types import FloatType, LongType, StructField, StructType


def duplicates(
    frame: Any,
    id_column: str = "id",
    column: str = "text",
    *,
    threshold: float = 0.8,
    shingle_size: int = 3,
    exact: bool = False,
    memory: int | str = "1G",
    reliable: bool = False,
) -> Any:
    """The rows that `nlpcore.deduplicate` would drop from `frame` in the order of its ids.

    The result has the columns ``dropped_id``, ``kept_id`` and ``jaccard``.

    Args:
        frame: A DataFrame. It is read three times, and must have the same rows each time.
        id_column: A column of distinct values, none of them null.
        column: The column of texts. A null is a blank text, and so is kept.
        threshold: As for `nlpcore.deduplicate`.
        shingle_size: As for `nlpcore.deduplicate`.
        exact: As for `nlpcore.deduplicate`.
        memory: What each task may use. The rest goes to its temporary folder.
        reliable: Whether steps are kept in the session's checkpoint folder, and so survive the
            loss of an executor, or else on the executors.
    """
    check_texts(frame, column)
    memory_budget(memory)  # Fail now, not in a task.
    sketcher = Sketcher.checked(threshold, shingle_size, exact)
    rows = frame.select(frame[id_column].alias("id"), frame[column].alias("text"))
    counts = rows.groupBy("id").count()
    if bad := counts.where(sql.col("id").isNull() | (sql.col("count") > 1)).take(1):
        raise InputError(
            f"ids must be distinct and not null, but {id_column!r} is {bad[0]['id']!r} in "
            f"{bad[0]['count']:,} row(s)"
        )
    id_field = rows.schema["id"]
    keys = rows.mapInArrow(
        partial(_keys, sketcher), StructType([StructField("key", LongType()), id_field])
    )
    members = rows.join(_groups(keys, reliable), "id").repartition("group")
    ids = [StructField(name, id_field.dataType) for name in ("dropped_id", "kept_id")]
    return members.sortWithinPartitions("id").mapInArrow(
        partial(_dropped, sketcher, memory), StructType([*ids, StructField("jaccard", FloatType())])
    )


def deduplicate(frame: Any, id_column: str = "id", column: str = "text", **options: Any) -> Any:
    """`frame` without the rows that `duplicates` finds, whose options this takes."""
    dropped = duplicates(frame, id_column, column, **options)
    return frame.join(dropped, frame[id_column] == dropped["dropped_id"], "left_anti")


def _groups(keys: Any, reliable: bool) -> Any:
    """Each ``id`` that shares a key, with the least that it is connected to as its ``group``."""

    def least(of: str, among: str) -> Any:
        return sql.min(of).over(Window.partitionBy(among))

    def edges_of(rows: Any, later: Any, earlier: Any) -> Any:
        return rows.select(later.alias("id"), earlier.alias("group")).where("id > group")

    record, group = sql.col("id"), sql.col("group")
    edges = edges_of(keys, record, least("id", "key"))
    while True:
        edges = edges.distinct().checkpoint() if reliable else edges.distinct().localCheckpoint()
        both_ways = edges.union(edges.select(group, record))
        # The edges form stars once a record with an earlier neighbour has no other neighbour.
        ends = both_ways.groupBy("id").agg(sql.min(group).alias("least"), sql.count("*").alias("n"))
        if ends.where("least < id and n > 1").isEmpty():
            return ends.select("id", sql.least("id", "least").alias("group"))
        # Each record joins its later neighbours to its least, and then its earlier ones and itself.
        large = both_ways.withColumn("least", sql.least(record, least("group", "id")))
        small = edges_of(large.where("group > id"), group, sql.col("least"))
        small = small.withColumn("least", least("group", "id"))
        edges = edges_of(small, group, sql.col("least")).union(small.select("id", "least"))


def _sketches(sketcher: Sketcher, batch: Any) -> list[Sketches]:
    with config(threads=1, progress=False):
        chunks = map_texts(sketcher.sketches, batch["text"], "Hashing")
        return [sketches for chunk in chunks for sketches in chunk]


def _keys(sketcher: Sketcher, batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        found = _sketches(sketcher, batch)
        keys = joined([sketches.keys for sketches in found], np.uint64).view(np.int64)
        rows = rows_of(joined([sketches.key_counts for sketches in found], np.uint8))
        yield pa.record_batch([keys, batch["id"].take(rows)], ["key", "id"])


def _dropped(sketcher: Sketcher, memory: int | str, batches: Iterator[Any]) -> Iterator[Any]:
    with drafts.scratch_folder(None) as folder:
        ids = []
        with (path := folder / "sketches").open("wb") as file:
            for batch in batches:
                # A copy, since the column would keep the batch's texts in memory.
                ids.append(pa.concat_arrays([batch["id"]]))
                file.write(frames.packed(_sketches(sketcher, batch)).data)
        with config(threads=1, progress=False):
            found = partners([x.frame for x in frames.frames_in(path)], sketcher, Workspace(memory))
    if len(dropped := np.flatnonzero(found.indices[:] >= 0)):
        every_id = pa.chunked_array(ids)
        columns = {
            "dropped_id": every_id.take(dropped),
            "kept_id": every_id.take(found.indices[:][dropped]),
            "jaccard": found.similarities[:][dropped],
        }
        yield from pa.table(columns).to_batches(1 << 16)
