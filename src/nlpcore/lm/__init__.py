"""N-gram language models: counting, smoothing, scoring and ARPA files."""
