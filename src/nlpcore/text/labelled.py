"""Files of texts with labels."""

from dataclasses import replace
from itertools import chain

from nlpcore.core import files
from nlpcore.core.errors import InputError
from nlpcore.text.readers import TextFile


def read_labelled(file: TextFile, label_field: str) -> tuple[list[str], list[str]]:
    """The texts and the labels of records, or of lines that are a label, a tab and a text."""
    name = files.display_name(file.path)
    if file.format in ("lines", "tsv"):
        lines = [
            (n, line) for n, line in enumerate(replace(file, format="lines"), 1) if line.strip()
        ]
        cells = set(chain.from_iterable(line.casefold().split("\t") for _, line in lines[:10]))
        if not {file.field.casefold(), label_field.casefold()} & {c.strip(' "') for c in cells}:
            rows = [line.partition("\t") for _, line in lines]
            for (number, _), (label, tab, _) in zip(lines, rows, strict=True):
                if not (tab and 0 < len(label.strip()) <= 200):
                    raise InputError(f"{name}, line {number}: expected a label, a tab and a text")
            return _checked(name, [row[2] for row in rows], [row[0] for row in rows])
        file = replace(file, format="tsv")
    return _checked(name, list(file), file.values(label_field))


def _checked(name: str, texts: list[str], labels: list[object]) -> tuple[list[str], list[str]]:
    if not texts:
        raise InputError(f"{name} has no labelled texts")
    for number, label in enumerate(labels, 1):
        if not isinstance(label, str | int | float) or not str(label).strip():
            raise InputError(f"{name}, record {number}: {label!r:.40} is no label")
    names = [str(label).strip() for label in labels]
    if len(set(names)) == len(names) > 20:
        raise InputError(
            f"no two labels of {name} are alike: does its label come first, or have a header?"
        )
    return texts, names
