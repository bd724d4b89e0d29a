"""Files that released versions saved must keep opening. Never write these again: add a folder."""

import json

import pytest

import nlpcore as nc
from nlpcore.core import modelfile, registry
from nlpcore.core.storable import Storable

from kinds import KINDS, results
from support import STORED

RECORDED = json.loads((STORED / "v1" / "results.json").read_text("utf-8"))


@pytest.mark.parametrize("name", KINDS)
def test_version_1_files_give_the_recorded_results(name):
    if name == "sentencepiece":
        pytest.importorskip("sentencepiece")
    found = results(name, nc.load(STORED / "v1" / f"{name}.nlpc"))
    assert found == pytest.approx(RECORDED[name], abs=1e-5)


def test_every_class_that_can_be_saved_is_in_a_stored_file():
    headers = json.dumps([modelfile.read(path).metadata for path in STORED.glob("v*/*.nlpc")])
    classes = [
        found for found in map(registry.resolve, registry.MODULES) if isinstance(found, type)
    ]
    names = [found.__name__ for found in classes if issubclass(found, Storable)]
    assert [name for name in names if f'"$kind": "{name}"' not in headers] == []
