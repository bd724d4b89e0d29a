"""Fast JSON, as compact UTF-8. NaN and infinity are written as null."""

from typing import Any

from msgspec import json


def in_microseconds(value: Any) -> Any:
    """Round NumPy's times in nanoseconds, which its ``tolist`` would turn into integers."""
    is_numpy = type(value).__module__ == "numpy"
    return value.astype("M8[us]") if is_numpy and value.dtype == "M8[ns]" else value


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if hasattr(value, "isoformat"):  # as pandas' timestamps have
        return value.isoformat()
    if hasattr(value, "tolist"):  # as NumPy's arrays and numbers have
        return in_microseconds(value).tolist()
    raise TypeError(f"JSON cannot hold {value!r:.40}")


dumps = json.Encoder(enc_hook=_plain).encode
dumps_lines = json.Encoder(enc_hook=_plain).encode_lines
dumps_anything = json.Encoder(enc_hook=str).encode
loads = json.Decoder().decode
