"""Where each named thing lives, so that it can be imported only when it is wanted.

The package finds its public names here, and the model file the classes of what it holds.
A file can therefore name nothing that is not on this list.
"""

from importlib import import_module
from typing import Any

PUBLIC = {
    "config": "core.config",
    "DataWarning": "core.errors",
    "InputError": "core.errors",
    "ModelFileError": "core.errors",
    "NotFittedError": "core.errors",
    "load": "core.storable",
    "ModelHandle": "core.sharing",
    "Corpus": "text.corpus",
    "read_texts": "formats.readers",
    "SentencePiece": "text.sentencepiece",
    "Tokenizer": "text.tokenizer",
    "Vocabulary": "text.vocabulary",
    "NgramCounts": "lm.counting.counts",
    "NgramModel": "lm.model",
    "compare_models": "lm.comparison",
    "Recipe": "curation.recipe",
    "score_records": "curation.perplexity",
    "text_signals": "curation.signals.measuring",
    "deduplicate_records": "curation.dedup.job",
    "remove_repeated_lines": "curation.lines.removal",
    "without_repeated_lines": "curation.lines.removal",
    "select_texts": "curation.selection",
    "simple_good_turing": "lm.smoothing.good_turing",
    "Ragged": "core.ragged",
    "HMM": "hmm.model",
    "Segmenter": "chinese.segmentation.segmenter",
    "segment": "chinese.segmentation.segmenter",
    "Tagger": "tagging.tagger",
    "tag": "chinese.tagging",
    "read_tagged": "tagging.tagged_files",
    "Collocations": "info.collocations",
    "WordContexts": "info.contexts",
    "keywords": "chinese.keywords",
    "discover_words": "chinese.discovery",
    "SenseClassifier": "classify.senses",
    "NoisyChannel": "decode.channel",
    "PinyinDecoder": "chinese.pinyin.decoder",
    "SpellingCorrector": "spelling.corrector",
    "CharacterCoupling": "chinese.segmentation.coupling",
    "Analyzer": "text.analyzer",
    "TfidfVectorizer": "terms.tfidf",
    "SearchIndex": "search.index",
    "Graph": "graph.graph",
    "pagerank": "graph.pagerank",
    "ConvergenceError": "core.errors",
    "read_site": "search.sites.site",
    "CosineNeighbors": "similarity.neighbors",
    "LinearClassifier": "classify.linear",
    "NeighborsClassifier": "classify.classifiers",
    "CentroidClassifier": "classify.classifiers",
    "KMeans": "similarity.kmeans",
    "ThresholdClustering": "similarity.threshold_clustering",
    "describe_clusters": "similarity.describing",
    "near_duplicates": "similarity.duplicates",
    "deduplicate": "similarity.duplicates",
    "simhash": "similarity.duplicates",
    "hamming_pairs": "similarity.duplicates",
    "hamming_search": "similarity.duplicates",
    "LSA": "topics.lsa",
    "PLSA": "topics.plsa",
    "LDA": "topics.lda",
    "Word2Vec": "embeddings.word2vec",
    "WordVectors": "embeddings.word_vectors",
    "align_vectors": "embeddings.alignment",
    "Alignment": "embeddings.alignment",
}

# Classes that are stored only as parts of a model.
PARTS = {
    "HashedNgrams": "lm.storage.hashed",
    "PackedNgrams": "lm.storage.packed",
    "ProbingNgrams": "lm.kenlm.probing",
    "Trie": "decode.trie",
    "FunctionTokenizer": "text.function_tokenizer",
    "Characters": "chinese.segmentation.characters",
    "Lexicon": "chinese.segmentation.lexicon",
    "DictionaryMethod": "chinese.segmentation.methods",
    "LanguageModelMethod": "chinese.segmentation.methods",
    "CharacterModel": "chinese.segmentation.character_model",
    "Snapshot": "chinese.segmentation.snapshot",
    "SegmentingTokenizer": "chinese.segmentation.snapshot",
    "PhraseTable": "decode.phrase_table",
    "Nearest": "similarity.nearest",
    "NgramLayer": "linear.layers",
    "OutputLayer": "linear.layers",
}

# What pickles and earlier layers call.
ENTRY_POINTS = {"_unpickle": "core.storable", "shipped_tagger": "chinese.tagging"}

MODULES = PUBLIC | PARTS | ENTRY_POINTS


def resolve(name: str) -> Any:
    return getattr(import_module(f"nlpcore.{MODULES[name]}"), name)
