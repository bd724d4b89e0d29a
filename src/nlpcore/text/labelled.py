"""Files of texts with labels."""

from dataclasses import replace

from nlpcore.core import files
from nlpcore.core.errors import InputError
from nlpcore.text.readers import TextFile

_HEADINGS = ("category", "class", "sentiment", "target", "topic", "类别", "标签")


def read_labelled(file: TextFile, label_field: str) -> tuple[list[str], list[str]]:
    """The texts and the labels of records, or of lines that are a label, a tab and a text."""
    name = files.display_name(file.path)
    if file.format in ("lines", "tsv"):
        lines = [
            (n, line) for n, line in enumerate(replace(file, format="lines"), 1) if line.strip()
        ]
        names = {file.field.casefold(), label_field.casefold()}
        top = [[cell.strip(' "') for cell in line.casefold().split("\t")] for _, line in lines[:10]]
        if not any(names & set(row) if row is top[0] else names <= set(row) for row in top):
            rows = [line.partition("\t") for _, line in lines]
            for (number, _), (label, tab, _) in zip(lines, rows, strict=True):
                if not (tab and 0 < len(label.strip()) <= 200):
                    raise InputError(f"{name}, line {number}: expected a label, a tab and a text")
            texts, labels = [row[2] for row in rows], [row[0].strip(' "') for row in rows]
            is_header = top and top[0][0] in _HEADINGS and labels[0] not in labels[1:]
            if is_header or (texts and all("\t" in text.strip() for text in texts)):
                raise InputError(
                    f"{name} has other columns than a label and a text, or a header: give it a "
                    "header, and name the two with --label-field and --field"
                )
            return _checked(name, texts, [*labels])
        file = replace(file, format="tsv")
    return _checked(name, list(file), file.values(label_field))


def _checked(name: str, texts: list[str], labels: list[object]) -> tuple[list[str], list[str]]:
    if not texts:
        raise InputError(f"{name} has no labelled texts")
    for number, label in enumerate(labels, 1):
        if not isinstance(label, str | int | float) or not str(label).strip():
            raise InputError(f"{name}, record {number}: {label!r:.40} is no label")
    names = [str(int(x) if isinstance(x, float) and x.is_integer() else x).strip() for x in labels]
    if len(names) > 20 and len(set(names)) > 0.8 * len(names):
        raise InputError(
            f"nearly all labels of {name} differ: does its label come first, or have a header?"
        )
    return texts, names
