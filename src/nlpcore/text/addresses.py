"""Finding URLs and e-mail addresses, which look like rare words but say nothing of a text."""

import re

# A host with no scheme or path needs one of these endings, or Node.js and setup.py would be hosts.
_ENDINGS = "com|org|net|edu|gov|info|cn|io|uk|hk|tw"

_ADDRESS = re.compile(
    rf"""
    (?<![\w.+%-]) (?:
        (?: mailto: )? [\w.+%-]+ @ [\w-]+ (?: \. [\w-]+ )* \. [a-z]{{2,}}
      | (?: [a-z]{{2,8}} :// | www\.
          | \d+ (?: \.\d+ ){{3}} (?= [:/] )
          | (?: [\w-]+ \. )+ (?-i: (?:{_ENDINGS}) (?![\w-]) | (?!js|py) [a-z]{{2,3}} (?=/) )
        )
        # Chinese often follows with no space, so it counts only as a whole part of the path.
        (?: [\w.~:/?\#@!$&*+=%()-] | [,;'] (?=\w+=) | (?<=[/=]) [一-鿿]+ (?= [/&?_\s] | $ ) )*
    )""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def without_addresses(text: str) -> str:
    """Put a space in place of each address."""
    return _ADDRESS.sub(" ", text)


def is_address(word: str) -> bool:
    return _ADDRESS.match(word) is not None
