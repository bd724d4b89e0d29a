"""``nlpcore lm``."""
