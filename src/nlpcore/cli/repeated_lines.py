"""``nlpcore dedup --lines``."""

from functools import wraps
from typing import Any

import click

import nlpcore as nc
from nlpcore.cli.options import Command, refuse_given

_OWN = "min_documents", "keep_first", "loose"
_SHARED = "memory", "temp_dir", "suffix"


def line_options(command: Command) -> Command:
    """With ``--lines``, this runs in place of the command, on its `texts` and `output`."""

    @click.option(
        "--lines", is_flag=True, help="Remove the lines that recur across records, such as menus."
    )
    @click.option(
        "--min-documents", default=2, help="With --lines: how many records have such a line."
    )
    @click.option(
        "--keep-first/--no-keep-first",
        default=True,
        help="With --lines: whether the first of those records keeps it.",
    )
    @click.option(
        "--loose", is_flag=True, help="With --lines: ignore digits, punctuation and accents."
    )
    @wraps(command)
    def choosing(lines: bool, **options: Any) -> None:
        own = {name: options.pop(name) for name in _OWN}
        if not lines:
            refuse_given("needs --lines", *_OWN)
            return command(**options)
        texts, output = options.pop("texts"), options.pop("output")
        shared = {name: options.pop(name) for name in _SHARED}
        refuse_given("is for whole records, and not for --lines", *options)
        found = nc.remove_repeated_lines(texts, output, **own, **shared)
        share, dropped = found.removed_bytes / (found.bytes or 1), found.records - found.written
        return click.echo(
            f"Removed {found.removed_lines:,} lines, {share:.1%} of the text. "
            f"Kept {found.written:,} records and dropped {dropped:,} that had no line left.",
            err=True,
        )

    return choosing
