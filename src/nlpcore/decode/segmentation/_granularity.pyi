GRANULARITIES: dict[str, int]
