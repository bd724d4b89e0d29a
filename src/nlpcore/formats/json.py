"""Fast JSON, as compact UTF-8. NaN and infinity are written as null."""

from typing import Any

from msgspec import json


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if hasattr(value, "isoformat"):  # as pandas' timestamps have
        return value.isoformat()
    if hasattr(value, "tolist"):  # as NumPy's arrays and numbers have
        return value.tolist()
    raise TypeError(f"JSON cannot hold {value!r:.40}")


dumps = json.Encoder(enc_hook=_plain).encode
dumps_lines = json.Encoder(enc_hook=_plain).encode_lines
dumps_anything = json.Encoder(enc_hook=str).encode
loads = json.Decoder().decode
