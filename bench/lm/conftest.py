"""Corpora, and the models that nlpcore and KenLM each make of them."""

import random
import re
import shutil
from functools import cached_property

import pytest

import nlpcore as nc

from corpora import OWN, cases, is_chinese, own_texts
from harness import Command, program
from support import data_lines, quietly


def characters(name):
    return [" ".join(re.sub(r"/\w+|\s", "", line)) for line in data_lines(name)]


def without_unk(name):
    return [line.replace("<unk>", "UNK") for line in data_lines(name)]  # lmplz refuses <unk>


def own_parts():
    """A tenth is held out. Chinese is taken as characters."""
    lines = (
        [" ".join(text.replace(" ", "")) for text in own_texts()] if is_chinese() else own_texts()
    )
    lines = [re.sub("<(unk|/?s)>", "UNK", line) for line in lines]
    return [line for index, line in enumerate(lines) if index % 10], lines[::10]


CORPORA = {
    OWN: own_parts,
    "en": lambda: (data_lines("lm/en.train.txt"), data_lines("lm/en.test.txt")),
    "ptb": lambda: (without_unk("lm/ptb/ptb.train.txt"), without_unk("lm/ptb/ptb.test.txt")),
    "zh": lambda: (characters("zh/pd199801.pos.txt"), characters("zh/msr_test.seg.txt")),
}


class Setup:
    def __init__(self, folder, corpus, order):
        self.folder, self.corpus, self.order = folder, corpus, order
        self.name = f"{corpus} {order}"
        training, self.test = CORPORA[corpus]()
        self.train = self.write("train.txt", training)

    def write(self, name, lines):
        with (self.folder / name).open("w", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in lines)
        return self.folder / name

    def lmplz(self, memory, output):
        options = ["-o", self.order, "-S", memory, "-T", self.folder, "--discount_fallback"]
        return Command(program("lmplz"), *options, stdin=self.train, stdout=output)

    def binary(self, name, *options):
        if not (path := self.folder / f"{name}.bin").exists():
            Command(program("build_binary"), *options, self.arpa, path)()
        return path

    def kenlm(self, path, method="READ"):
        kenlm = pytest.importorskip("kenlm")
        config = kenlm.Config()
        config.load_method, config.show_progress = getattr(kenlm.LoadMethod, method), False
        return kenlm.Model(str(path), config)

    def kenlms(self, path):
        return {f"KenLM, {how}": self.kenlm(path, how) for how in ("READ", "POPULATE_OR_READ")}

    @cached_property
    def arpa(self):
        self.lmplz("1G", self.folder / "lmplz.arpa")()
        return self.folder / "lmplz.arpa"

    @cached_property
    def probing(self):
        return self.binary("probing", "probing")

    @cached_property
    def tries(self):
        """By the bits that `compact` takes."""
        quantised = self.binary("quantised", "-q", 8, "-b", 8, "-a", 22, "trie")
        return {None: self.binary("trie", "trie"), 8: quantised}

    @cached_property
    def nlpc(self):
        with quietly():
            nc.NgramModel(self.order).fit(self.train).save(self.folder / "model.nlpc")
        return self.folder / "model.nlpc"

    @cached_property
    def large_text(self):
        """100 MB of held-out lines in random order."""
        copies = round(100e6 / sum(len(line.encode()) + 1 for line in self.test))
        return self.write(
            "large.txt", random.Random(0).choices(self.test, k=copies * len(self.test))
        )


@pytest.fixture(scope="session", params=cases("en-3", "en-5", "ptb-5", "zh-5"))
def setup(request, tmp_path_factory):
    corpus, _, order = request.param.partition("-")
    folder = tmp_path_factory.mktemp(request.param)
    yield Setup(folder, corpus, int(order or 5))
    shutil.rmtree(folder)
