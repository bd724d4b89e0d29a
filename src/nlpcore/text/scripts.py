"""Ranges of code points, for character classes in regular expressions."""

HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"

# The scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = f"\u0e00-\u109f\u1780-\u17ff\u3005\u3006\u3040-\u30ff{HAN}"
