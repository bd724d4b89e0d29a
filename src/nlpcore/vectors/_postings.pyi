from nlpcore.vectors.postings import Postings

GROUP_SIZE: int

def fill(postings: Postings) -> None: ...
