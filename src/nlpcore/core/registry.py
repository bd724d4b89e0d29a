"""Where each named thing lives, so that it can be imported only when it is wanted.

The package finds its public names here, and the model file the classes of what it holds.
A file can therefore name nothing that is not on this list.
"""

from importlib import import_module

PUBLIC = {
    "config": "core.config",
    "DataWarning": "core.errors",
    "InputError": "core.errors",
    "ModelFileError": "core.errors",
    "NotFittedError": "core.errors",
    "load": "core.storable",
    "Corpus": "text.corpus",
    "read_texts": "text.readers",
    "Tokenizer": "text.tokenizer",
    "Vocabulary": "text.vocabulary",
    "NgramCounts": "lm.counting.counts",
    "NgramModel": "lm.model",
    "compare_models": "lm.comparison",
    "simple_good_turing": "lm.smoothing.good_turing",
}

# Classes that are stored only as parts of a model.
PARTS = {
    "HashedNgrams": "lm.storage.hashed",
    "PackedNgrams": "lm.storage.packed",
}

MODULES = PUBLIC | PARTS


def resolve(name: str) -> object:
    return getattr(import_module(f"nlpcore.{MODULES[name]}"), name)
