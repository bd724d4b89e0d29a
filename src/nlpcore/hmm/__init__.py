"""Hidden Markov models, and the tagger that is built on one."""
