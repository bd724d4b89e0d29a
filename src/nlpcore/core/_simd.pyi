TARGET: str
