"""Corpora, and the models that nlpcore and KenLM each make of them."""

import json
import re
import shutil
import subprocess
from functools import cache, cached_property

import pytest

import nlpcore as nc

import generated
from cache import cached, cached_lines, digest, our_code
from corpora import OWN, cases, is_chinese, own_texts
from harness import NLPCORE, Command, program
from support import data, data_lines, quietly


def characters(name):
    return [" ".join(re.sub(r"/\w+|\s", "", line)) for line in data_lines(name)]


def without_unk(name):
    return [line.replace("<unk>", "UNK") for line in data_lines(name)]  # lmplz refuses <unk>


def lines_of_records(name):
    """The lines that are not blank, without the characters that the two sides read differently.

    KenLM's module stops at a NUL, and we drop a byte-order mark that starts a line of a file.
    """
    texts = (re.sub("[\0\ufeff]", " ", json.loads(record)["text"]) for record in data_lines(name))
    return [line for text in texts for line in text.splitlines() if line.strip()]


def own_lines():
    """Chinese is taken as characters."""
    lines = (
        [" ".join(text.replace(" ", "")) for text in own_texts()] if is_chinese() else own_texts()
    )
    return [re.sub("<(unk|/?s)>", "UNK", line) for line in lines]


TRAINING = {
    OWN: lambda: [line for index, line in enumerate(own_lines()) if index % 10],
    "en": lambda: data_lines(generated.NOVELS),
    "ptb": lambda: without_unk("lm/ptb/ptb.train.txt"),
    "zh": lambda: characters("zh/pd199801.pos.txt"),
}
HELD_OUT = {
    OWN: lambda: own_lines()[::10],
    "en": lambda: data_lines("lm/en.test.txt"),
    "ptb": lambda: without_unk("lm/ptb/ptb.test.txt"),
    "zh": lambda: characters("zh/msr_test.seg.txt"),
    "posts": lambda: lines_of_records("ir/20news.test.jsonl"),
    "web": lambda: lines_of_records("web/articles.jsonl"),
}


def much_english():
    records = "ir/20news.train.jsonl", "ir/20news.test.jsonl", "web/pages.jsonl"
    return held_out("en") + [line for name in records for line in lines_of_records(name)]


def much_chinese():
    names = "news_2022_2025", "news_2026", "reviews", "wiki_cmrc"
    return [line for name in names for line in characters(f"zh/{name}.raw.txt")]


@cache
def held_out(name):
    return HELD_OUT[name]()


@cache
def text_file(name, lines):
    return cached_lines(f"{name}.txt", lines())


class Setup:
    """A model of a corpus, and the text that it scores: the corpus's own, unless another is named.

    The models are kept between runs. `folder` is for what a benchmark writes.
    """

    def __init__(self, folder, corpus, order=5, text=None):
        self.folder, self.corpus, self.order = folder, corpus, int(order)
        self.name = f"{corpus} {order}{f', {text}' if text else ''}"
        self.test = held_out(text or corpus)
        self._stem = f"{corpus}-{order}"

    @property
    def train(self):
        return text_file(self.corpus, TRAINING[self.corpus])

    @property
    def large_text(self):
        """All the held-out text that there is in the model's script, once."""
        lines = {OWN: HELD_OUT[OWN], "zh": much_chinese}.get(self.corpus, much_english)
        return text_file(f"{self.corpus}-large", lines)

    def lmplz(self, memory, output):
        options = ["-o", self.order, "-S", memory, "-T", self.folder, "--discount_fallback"]
        return Command(program("lmplz"), *options, stdin=self.train, stdout=output)

    def binary(self, name, *options):
        def build(path):
            Command(program("build_binary"), *options, self.arpa, path)()

        ingredients = self.arpa.name, options, digest(program("build_binary"))
        return cached(f"{self._stem}.{name}.bin", build, *ingredients)

    def kenlm(self, path, method="READ"):
        kenlm = pytest.importorskip("kenlm")
        config = kenlm.Config()
        config.load_method, config.show_progress = getattr(kenlm.LoadMethod, method), False
        return kenlm.Model(str(path), config)

    def kenlms(self, path):
        return {f"KenLM, {how}": self.kenlm(path, how) for how in ("READ", "POPULATE_OR_READ")}

    @cached_property
    def arpa(self):
        ingredients = self.train.name, digest(program("lmplz"))
        return cached(f"{self._stem}.arpa", lambda path: self.lmplz("1G", path)(), *ingredients)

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
        def train(path):
            with quietly():
                nc.NgramModel(self.order).fit(self.train).save(path)

        return cached(f"{self._stem}.nlpc", train, self.train.name, our_code())

    @cached_property
    def large_probing(self):
        """A 5-gram model of over 3 GB. It takes 5 GB of memory to make, and its ARPA is piped."""
        build_binary, copies = program("build_binary"), 5

        def build(path):
            generated.write_generated(text := self.folder / "generated.txt", copies)
            train = [NLPCORE, "lm", "train", text, "--order", "5", "-o", "-"]
            with subprocess.Popen(train, stdout=subprocess.PIPE) as arpa:
                subprocess.run([build_binary, "/dev/stdin", path], stdin=arpa.stdout, check=True)

        files = data(generated.NOVELS), generated.__file__, build_binary
        return cached("large.probing.bin", build, copies, *map(digest, files))


@pytest.fixture(params=cases("en-3", "en-5", "ptb-5", "zh-5"))
def setup(request, tmp_path):
    yield Setup(tmp_path, *request.param.split("-"))
    shutil.rmtree(tmp_path)
