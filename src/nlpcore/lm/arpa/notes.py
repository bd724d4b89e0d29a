"""What ARPA has no field for, kept in comments above ``\\data\\``, where KenLM skips them."""

import re

_NOTE = re.compile(r"# nlpcore (\w+): (\S+)")


def format_note(name: str, value: object) -> str:
    return f"# nlpcore {name}: {value}\n"


def parse_notes(lines: list[str]) -> dict[str, str]:
    return {note[1]: note[2] for line in lines if (note := _NOTE.fullmatch(line.strip()))}
