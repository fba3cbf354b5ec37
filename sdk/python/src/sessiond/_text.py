"""Text that was cut between the halves of a surrogate pair, which UTF-8 cannot carry."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Join the halves that are side by side, and put U+FFFD in place of the others."""
    return _decode(text, "replace") if _has_half(text) else text


def well_formed_json(text: str) -> str:
    """Join the halves that are side by side, and write the others as JSON escapes."""
    return _decode(text, "surrogatepass").encode(errors="backslashreplace").decode() if _has_half(text) else text


def split_open_pair(text: str) -> tuple[str, str]:
    """Split off the first half of a pair, if the text ends with one."""
    return (text[:-1], text[-1]) if "\ud800" <= text[-1:] <= "\udbff" else (text, "")


def _has_half(text: object) -> bool:
    # What is no text at all is refused later, with the name of its field.
    return isinstance(text, str) and not text.isascii() and _SURROGATE.search(text) is not None


def _decode(text: str, errors: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", errors)
