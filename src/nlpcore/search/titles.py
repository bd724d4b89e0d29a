"""A title says more about its page than as many words of the text do, so it is indexed repeated."""

_REPEATS = 3


def titled(text: str, title: str) -> str:
    return f"{title}\n" * _REPEATS + text


def body_of(text: str, title: str) -> str:
    """The inverse of `titled`."""
    return text.removeprefix(titled("", title))
