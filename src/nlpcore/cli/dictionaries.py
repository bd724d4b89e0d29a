"""The options by which ``segment``, ``tag`` and ``keywords`` add a user's words to a segmenter."""

from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import nlpcore as nc
from nlpcore.cli.messages import encoding_named
from nlpcore.cli.options import Command, file_option, refuse_given

if TYPE_CHECKING:
    from nlpcore.chinese.segmentation.dictionaries import Entry


class Dictionaries(NamedTuple):
    """The files of added words, and how a command reads any dictionary."""

    added: tuple[str, ...]
    force: bool
    zero_counts: str | None
    encoding: str

    def read(self, path: str, zero_counts: str | None = "delete") -> "dict[str, Entry]":
        from nlpcore.chinese.segmentation.dictionaries import as_entries

        with encoding_named("--dictionary-encoding"):
            return as_entries(path, self.encoding, zero_counts)

    def added_to(self, segmenter: "nc.Segmenter") -> "nc.Segmenter":
        for path in self.added:
            segmenter.load_dictionary(self.read(path, self.zero_counts), force=self.force)
        return segmenter


def dictionary_options(command: Command) -> Command:
    """The command receives `dictionaries`. This goes below `text_input`, for its encoding."""

    @file_option(
        "-u",
        "--user-dictionary",
        "added",
        multiple=True,
        help="Add the words of this file, each with an optional count and tag.",
    )
    @click.option("--force", is_flag=True, help="Keep the added words whole wherever they occur.")
    @click.option(
        "--zero-counts",
        type=click.Choice(["delete", "keep"]),
        help="What to do with an added word of count 0.  [default: delete, unless most are 0]",
    )
    @click.option(
        "--dictionary-encoding", help="The dictionaries' encoding.  [default: that of TEXT]"
    )
    @wraps(command)
    def adding(
        added: tuple[str, ...],
        force: bool,
        zero_counts: str | None,
        dictionary_encoding: str | None,
        **options: Any,
    ) -> None:
        if not added:
            refuse_given("applies to a --user-dictionary", "force", "zero_counts")
        encoding = dictionary_encoding or options["texts"].encoding
        command(dictionaries=Dictionaries(added, force, zero_counts, encoding), **options)

    return adding
