"""What the readers share: what they give, and how they spell raised and lowered characters."""

import codecs
import io
import zipfile
from typing import NamedTuple

# A text editor may put a byte-order mark first.
RTF_STARTS = (b"{\\rtf", codecs.BOM_UTF8 + b"{\\rtf")

_ON_THE_LINE = "0123456789+-−=()n "
_RAISED = str.maketrans(_ON_THE_LINE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿ ")
_LOWERED = str.maketrans(_ON_THE_LINE, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₙ ")
# These read the same on the line.
_CUSTOMARILY_RAISED = ("st", "nd", "rd", "th", "®", "™", "©", "*", "†", "‡", "°")


class Reading(NamedTuple):
    # Each has its number, if the file is a PDF.
    pages: list[tuple[int | None, str]]
    # What is missing from the text, or was guessed.
    note: str = ""


class Unreadable(Exception):
    """Its message tells a person why the file has no text."""


def raised(text: str) -> str:
    """So that ten to the sixth is 10⁶, and never 106."""
    if text.strip() in _CUSTOMARILY_RAISED:
        return text
    return text.translate(_RAISED) if set(text) <= set(_ON_THE_LINE) else f"^({text})"


def lowered(text: str) -> str:
    return text.translate(_LOWERED) if set(text) <= set(_ON_THE_LINE) else f"_({text})"


def zipped(parts: dict[str, bytes]) -> bytes:
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as package:
        for name, part in parts.items():
            package.writestr(name, part)
    return written.getvalue()
