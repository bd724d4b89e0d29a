"""Pictures, as matplotlib figures. Needs the extra ``plot``."""

from nlpcore.plot.charts import surprisal, topic_words, zipf_curve
from nlpcore.plot.figures import save
from nlpcore.plot.maps import two_languages, word_map

__all__ = ["save", "surprisal", "topic_words", "two_languages", "word_map", "zipf_curve"]
