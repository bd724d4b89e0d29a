"""The library's messages name Python's arguments. Here they come to name a command's options."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import click

from nlpcore.core.errors import InputError

# An argument with any simple value, unless it is part of a path or of a quotation.
_ARGUMENT = re.compile(
    r"(?<![^\s(])(?P<name>[a-z_]+)="
    r"""(?:(?P<quote>["'])(?P<word>[\w+-]+)(?P=quote)|(?P<plain>True|False|\d+))?"""
    r"(?=[\s,.:;)]|$)"
)


def in_terms_of(command: click.Command | None, message: str) -> str:
    """Turn ``field=`` into ``--field``, and ``format='csv'`` into ``--format csv``."""
    options = {}
    if command:
        for option in command.params:
            if isinstance(option, click.Option):
                options[max(option.opts, key=len).lstrip("-").replace("-", "_")] = option
                options[option.name or ""] = option

    def spelt(argument: re.Match[str]) -> str:
        if (option := options.get(argument["name"])) is None:
            return argument[0]
        on, value = max(option.opts, key=len), argument["word"] or argument["plain"]
        if not option.is_flag:
            return f"{on} {value}" if value else on
        off = next(iter(option.secondary_opts), None)
        if value == "False":
            return off or f"no {on}"
        return f"{on} or {off}" if off and not value else on

    return _ARGUMENT.sub(spelt, message)


@contextmanager
def encoding_named(name: str) -> Iterator[None]:
    """Within the block, files have their encoding from another option than ``--encoding``."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace("encoding=", name)) from None
