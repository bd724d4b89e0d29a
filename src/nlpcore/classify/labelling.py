"""Labelling records, and measuring labels against the right ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from nlpcore.classify.base import Classifier
from nlpcore.classify.labelled_batches import Label
from nlpcore.core.files import PathLike
from nlpcore.core.strings import Strings
from nlpcore.formats.readers import TextFile
from nlpcore.formats.records.base import Batch, Needs
from nlpcore.formats.runner import Task, Verdict, write_judged
from nlpcore.formats.shards import shards_of

_TYPES = {"i": int, "u": int, "f": float, "b": bool}


@dataclass(frozen=True)
class Labeller:
    """Gives columns of each text's `top` best labels and their scores.

    Where one column is asked of a model of several labels, it has them all, between commas.
    """

    classifier: Classifier
    top: int = 1

    def columns(self, name: str, score_name: str) -> dict[str, type]:
        """The names and types of the columns. Those of the second label end in ``_2``."""
        classes = self.classifier.classes_
        kind = str if self.lists_labels else _TYPES.get(classes.dtype.kind, str)
        ends = ["", *(f"_{rank}" for rank in range(2, min(self.top, len(classes)) + 1))]
        return {x + end: type for end in ends for x, type in ((name, kind), (score_name, float))}

    def __call__(self, texts: Strings) -> list[list[Any]]:
        labels, scores = (
            table.T.tolist() for table in self.classifier.predict_top(texts, self.top)
        )
        if self.lists_labels:
            labels = [[", ".join(map(str, x)) for x in self.classifier.predict_lists(texts)]]
        return [column for pair in zip(labels, scores, strict=True) for column in pair]

    @property
    def lists_labels(self) -> bool:
        return self.top == 1 and not self.classifier.gives_one_label

    def add_to(self, texts: TextFile, target: PathLike, field: str) -> None:
        """Copy records, each with its label in `field`, and its score in that name plus _score."""
        added = self.columns(field, f"{field}_score")

        def judge(batch: Batch, first: int) -> Verdict:
            columns = map(chain.from_iterable, zip(*map(self, batch.texts), strict=True))
            return Verdict(dict(zip(added, map(list, columns), strict=True)))

        with shards_of(texts, target, rereads=False) as shards:
            settings = shards[0].resumes and self.classifier.fingerprint()
            task = Task(Needs(texts.field, added=added), judge, settings)
            write_judged(shards, [task] * len(shards))


def evaluation(classifier: Classifier, texts: list[str], labels: Sequence[Label]) -> dict[str, Any]:
    """The accuracy, and a table of confusions or, with several labels, precision and recall."""
    found = [tuple(map(str, names)) for names in classifier.predict_lists(texts)]
    given = [(label,) if isinstance(label, str) else label for label in labels]
    pairs = Counter(zip(given, found, strict=True))
    right = sum(count for (true, ours), count in pairs.items() if {*true} == {*ours})
    facts = {"texts": len(texts), "accuracy": right / len(texts)}
    if all(len(true) == len(ours) == 1 for true, ours in pairs):
        classes = sorted({name for (name,) in given} | {*map(str, classifier.classes_.tolist())})
        table = [[pairs[(true,), (ours,)] for ours in classes] for true in classes]
        return facts | {"classes": classes, "confusions": table}
    shared = sum(count * len({*true} & {*ours}) for (true, ours), count in pairs.items())
    sizes = [max(sum(map(len, side)), 1) for side in (found, given)]
    return facts | {"precision": shared / sizes[0], "recall": shared / sizes[1]}
