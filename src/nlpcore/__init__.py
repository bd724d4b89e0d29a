"""Fast statistical NLP. Each name is imported on first use, so ``import nlpcore`` costs nothing."""

import sys
from typing import TYPE_CHECKING

from nlpcore.core import migration, registry

sys.meta_path.append(migration.MovedModules())

if TYPE_CHECKING:
    from nlpcore import info as info
    from nlpcore.chinese.discovery import discover_words as discover_words
    from nlpcore.chinese.keywords import keywords as keywords
    from nlpcore.chinese.pinyin.decoder import PinyinDecoder as PinyinDecoder
    from nlpcore.chinese.segmentation.coupling import CharacterCoupling as CharacterCoupling
    from nlpcore.chinese.segmentation.segmenter import Segmenter as Segmenter
    from nlpcore.chinese.segmentation.segmenter import segment as segment
    from nlpcore.chinese.tagging import tag as tag
    from nlpcore.classify.classifiers import CentroidClassifier as CentroidClassifier
    from nlpcore.classify.classifiers import NeighborsClassifier as NeighborsClassifier
    from nlpcore.classify.linear import LinearClassifier as LinearClassifier
    from nlpcore.classify.senses import SenseClassifier as SenseClassifier
    from nlpcore.core.config import config as config
    from nlpcore.core.errors import ConvergenceError as ConvergenceError
    from nlpcore.core.errors import DataWarning as DataWarning
    from nlpcore.core.errors import InputError as InputError
    from nlpcore.core.errors import ModelFileError as ModelFileError
    from nlpcore.core.errors import NotFittedError as NotFittedError
    from nlpcore.core.ragged import Ragged as Ragged
    from nlpcore.core.sharing import ModelHandle as ModelHandle
    from nlpcore.core.storable import load as load
    from nlpcore.curation.dedup.job import deduplicate_records as deduplicate_records
    from nlpcore.curation.lines.removal import remove_repeated_lines as remove_repeated_lines
    from nlpcore.curation.lines.removal import without_repeated_lines as without_repeated_lines
    from nlpcore.curation.perplexity import score_records as score_records
    from nlpcore.curation.recipe import Recipe as Recipe
    from nlpcore.curation.selection import select_texts as select_texts
    from nlpcore.curation.signals.measuring import text_signals as text_signals
    from nlpcore.decode.channel import NoisyChannel as NoisyChannel
    from nlpcore.embeddings.alignment import Alignment as Alignment
    from nlpcore.embeddings.alignment import align_vectors as align_vectors
    from nlpcore.embeddings.word2vec import Word2Vec as Word2Vec
    from nlpcore.embeddings.word_vectors import WordVectors as WordVectors
    from nlpcore.formats.readers import read_texts as read_texts
    from nlpcore.graph.graph import Graph as Graph
    from nlpcore.graph.pagerank import pagerank as pagerank
    from nlpcore.hmm.model import HMM as HMM
    from nlpcore.info.collocations import Collocations as Collocations
    from nlpcore.info.contexts import WordContexts as WordContexts
    from nlpcore.lm.comparison import compare_models as compare_models
    from nlpcore.lm.counting.counts import NgramCounts as NgramCounts
    from nlpcore.lm.model import NgramModel as NgramModel
    from nlpcore.lm.smoothing.good_turing import simple_good_turing as simple_good_turing
    from nlpcore.search.index import SearchIndex as SearchIndex
    from nlpcore.search.sites.site import read_site as read_site
    from nlpcore.similarity.describing import describe_clusters as describe_clusters
    from nlpcore.similarity.duplicates import deduplicate as deduplicate
    from nlpcore.similarity.duplicates import hamming_pairs as hamming_pairs
    from nlpcore.similarity.duplicates import hamming_search as hamming_search
    from nlpcore.similarity.duplicates import near_duplicates as near_duplicates
    from nlpcore.similarity.duplicates import simhash as simhash
    from nlpcore.similarity.kmeans import KMeans as KMeans
    from nlpcore.similarity.neighbors import CosineNeighbors as CosineNeighbors
    from nlpcore.similarity.threshold_clustering import ThresholdClustering as ThresholdClustering
    from nlpcore.spelling.corrector import SpellingCorrector as SpellingCorrector
    from nlpcore.tagging.tagged_files import read_tagged as read_tagged
    from nlpcore.tagging.tagger import Tagger as Tagger
    from nlpcore.terms.tfidf import TfidfVectorizer as TfidfVectorizer
    from nlpcore.text.analyzer import Analyzer as Analyzer
    from nlpcore.text.corpus import Corpus as Corpus
    from nlpcore.text.sentencepiece import SentencePiece as SentencePiece
    from nlpcore.text.tokenizer import Tokenizer as Tokenizer
    from nlpcore.text.vocabulary import Vocabulary as Vocabulary
    from nlpcore.topics.lda import LDA as LDA
    from nlpcore.topics.lsa import LSA as LSA
    from nlpcore.topics.plsa import PLSA as PLSA
else:
    __all__ = sorted([*registry.PUBLIC, "info"])

    def __getattr__(name: str) -> object:
        if name == "__version__":
            from importlib.metadata import version

            return version(__name__)
        if name == "info":
            from importlib import import_module

            return import_module("nlpcore.info")
        if name not in registry.PUBLIC | registry.ENTRY_POINTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = registry.resolve(name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
