"""Opening a KenLM binary of any structure."""

import os

import numpy as np

from nlpcore.core import files
from nlpcore.core.errors import ModelFileError
from nlpcore.core.files import PathLike
from nlpcore.lm.kenlm.header import PROBING, Cursor, read_header
from nlpcore.lm.kenlm.probing import read_probing
from nlpcore.lm.kenlm.tries import read_trie
from nlpcore.lm.storage.ngrams import Ngrams
from nlpcore.text.vocabulary import Vocabulary


def read_kenlm(path: PathLike) -> tuple[Ngrams, Vocabulary]:
    cursor = Cursor(np.frombuffer(files.map_file(path), np.uint8))
    try:
        header = read_header(cursor)
        return read_probing(cursor, header) if header.kind == PROBING else read_trie(cursor, header)
    except ValueError as error:
        message = f"{os.fspath(path)} is a KenLM binary that cannot be loaded: {error}"
        raise ModelFileError(message) from error
