"""Rebuilds the models that come with nlpcore.

usage: python dev.py models DATA SUNPINYIN SCOWL

DATA is the folder ``zh`` of the reference data. Only its files that may be shipped are read. The
segmenter of release 0.1 is kept as it was built, since saved models name it.
SUNPINYIN is the folder in which Debian's package sunpinyin-data has ``lm_sc.t3g``.
SCOWL is the one in which its package scowl has ``english-words.10``.
"""

import sys
from pathlib import Path

import spelling

from nlpcore.chinese import shipped

import characters
import english
import pinyin
import segmenter
import tagger

FOLDER = Path(__file__).resolve().parent.parent / "src" / "nlpcore" / "chinese" / "models"


def main(data: Path, sunpinyin: Path, scowl: Path) -> None:
    shipped.FOLDER = FOLDER  # each model is built on those before it, not on the installed ones
    characters.build().save(shipped.shipped("characters"))
    segmenter.build(data).save(shipped.shipped("segmenter"))
    tagger.build(data).save(shipped.shipped("tagger"))
    (decoder := pinyin.build(data, sunpinyin)).save(shipped.shipped("pinyin"))
    english.not_pinyin(decoder._lexicon.table.symbols).save(shipped.shipped("not_pinyin"))
    english.also_pinyin().save(shipped.shipped("also_pinyin"))
    english.common_words().save(shipped.shipped("english"))
    (FOLDER.parents[1] / "spelling" / "english.tsv.xz").write_bytes(spelling.build(scowl))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if len(sys.argv) == 4 else sys.exit(__doc__)
