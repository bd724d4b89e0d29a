from functools import partial

import pytest
from nltk.tag.tnt import TnT

import nlpcore as nc

from harness import Row
from support import data


def trained_tnt(sentences):
    tagger = TnT()
    tagger.train(sentences)
    return tagger


@pytest.mark.parametrize("name", ["ewt", "gsd"])
def test_tagging(race, name):
    train, test = (
        list(nc.read_tagged(data(f"zh/{name}_{part}.pos.tsv"), column=3))
        for part in ("train", "test")
    )
    words, ours = [[word for word, _ in sentence] for sentence in test], nc.Tagger().fit(train)
    tnt = trained_tnt(train)
    job, peers = f"`tag`, a sentence a call, {name.upper()}", {"TnT": partial(tnt.tag_sents, words)}
    race(job, lambda: list(map(ours.tag, words)), peers, 3)
    accuracies = ours.evaluate(test).accuracy, tnt.accuracy(test)
    race.rows.append(Row("- accuracy on XPOS", *(f"{100 * a:.2f}" for a in accuracies), ""))
