"""Inputs that are slow to make, kept between runs in .benchmarks or in NLPCORE_BENCH_CACHE."""

import os
from functools import cache
from pathlib import Path

import xxhash

import nlpcore as nc

from support import ROOT

FOLDER = Path(os.environ.get("NLPCORE_BENCH_CACHE", ROOT / ".benchmarks"))


def cached(name, make, *ingredients):
    """The path of a file that ``make(path)`` writes, and writes anew if an ingredient changes.

    The path holds a hash of the ingredients, so it can stand for its file as another's ingredient.
    """
    key = xxhash.xxh3_64_hexdigest(repr(ingredients).encode())
    path = FOLDER / f"{key}-{name}"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        for stale in FOLDER.glob("?" * len(key) + f"-{name}"):
            stale.unlink()
        make(draft := FOLDER / f"draft-{name}")
        draft.rename(path)
    return path


def cached_lines(name, lines):
    data = "".join(line + "\n" for line in lines).encode()
    return cached(name, lambda path: path.write_bytes(data), xxhash.xxh3_64_hexdigest(data))


@cache
def digest(path):
    return xxhash.xxh3_64_hexdigest(Path(path).read_bytes())


def our_code():
    """An ingredient that changes with any of nlpcore's modules."""
    files = sorted(Path(nc.__file__).parent.rglob("*"))
    return [digest(file) for file in files if file.suffix in (".py", ".so", ".pyd")]
