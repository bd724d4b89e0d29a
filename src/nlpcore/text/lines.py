"""Text files as chunks of lines."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from nlpcore.core.errors import InputError
from nlpcore.text._strings import MAX_TEXT_BYTES, Strings, split_lines


def decode_lines(
    blocks: Iterable[bytes], name: str, encoding: str, validates: Callable[[], bool] = lambda: True
) -> Iterator[Strings]:
    """Yield the lines that each block completes. They end at LF or CRLF, as ``wc -l`` has it.

    A CR alone ends lines only in a file that has no LF at all. UTF-8 needs no conversion, so it
    is decoded only to validate it, and only while `validates` says so.
    """
    codec = _codec_name(encoding)
    decoder = codecs.getincrementaldecoder(codec)()
    lines_done = 0
    unfinished: list[bytes] = []
    unfinished_size = 0
    for block in chain(blocks, [b""]):
        is_last = not block
        try:
            data = block if codec == "utf-8" else decoder.decode(block, is_last).encode()
            if codec == "utf-8" and validates():
                decoder.decode(block, is_last)
        except UnicodeError as error:
            raise _undecodable(error, name, lines_done, encoding) from None
        unfinished.append(data)
        unfinished_size += len(data)
        if unfinished_size > MAX_TEXT_BYTES:
            raise InputError(
                f"{name}, line {lines_done + 1}: longer than the limit of {MAX_TEXT_BYTES:,} bytes"
            )
        if is_last or b"\n" in data:
            data = b"".join(unfinished)
            if not lines_done:
                data = data.removeprefix(codecs.BOM_UTF8)
                data = data.replace(b"\r", b"\n") if is_last else data
            lines, rest = split_lines(data, is_last)
            unfinished, unfinished_size = [rest], len(rest)
            lines_done += len(lines)
            if len(lines):
                yield lines


def _codec_name(encoding: str) -> str:
    try:
        " ".encode(encoding)  # refuses codecs that are not for text, too
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    return codecs.lookup(encoding).name


def _undecodable(error: UnicodeError, name: str, lines_done: int, encoding: str) -> InputError:
    good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    line = lines_done + good.count(b"\n") + 1
    return InputError(
        f"{name}, line {line}: not valid {encoding}. Name the file's encoding with "
        "encoding= or --encoding, such as gbk, big5, cp1252 or utf-16"
    )
