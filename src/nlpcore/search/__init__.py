"""A search engine: the index, what goes into it, and a page to query it from."""
