"""The usual pipeline, from CCNet's own steps: MODEL PIECES INPUT OUTPUT."""

import json
import sys
from pathlib import Path

import kenlm
import sentencepiece
from cc_net.text_normalizer import normalize

model = kenlm.Model(sys.argv[1])
pieces = sentencepiece.SentencePieceProcessor(model_file=sys.argv[2])
with Path(sys.argv[3]).open("rb") as source, Path(sys.argv[4]).open("w") as target:
    for line in source:
        record = json.loads(line)
        tokens = pieces.encode_as_pieces(normalize(record["text"]))
        record["perplexity"] = 10 ** (-model.score(" ".join(tokens)) / (len(tokens) + 1))
        target.write(json.dumps(record) + "\n")
