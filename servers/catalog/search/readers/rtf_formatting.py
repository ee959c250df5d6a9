"""Spells out the formatting that changes what an RTF file says, before the converter reads it.

The converter keeps deleted and hidden text, and knows neither raised digits nor the Symbol font.
RTF is text with control words such as \\super, which hold until the end of their {group}.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from servers.catalog.search.readers import marks, symbols
from servers.catalog.search.readers.formatting import position_when_moved

_CHARACTER_WORDS = rb"(?:e[mn]dash|[lr]quote|[lr]dblquote|bullet|tab|e[mn]space)(?![a-zA-Z]) ?"
_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\u-?\d{1,5} ?|\\[\\{}~_-]|\\%s)++)" % _CHARACTER_WORDS
    + rb"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,10})? ?|\\?.",
    re.DOTALL,
)
_CHARACTER = re.compile(
    rb"\\u(?P<unicode>-?\d+) ?|\\'(?P<hex>..)|(?P<word>\\[a-z]+ ?|\\[~_-])|\\?(?P<plain>[^\r\n])"
)
# How Word writes an inserted symbol: SYMBOL 109 \\f "Symbol". The field's result is often empty.
_SYMBOL_FIELD = re.compile(rb'\s*SYMBOL +(\d{1,3}) .*?\\\\f *"([^"]+)"', re.DOTALL)
# Groups that hold something other than the document's text.
_DATA_GROUPS = {
    *("fonttbl", "stylesheet", "listtable", "listoverridetable", "listtext", "pntext"),
    *("pict", "objdata", "fldinst", "bkmkstart", "panose", "falt", "fname", "mmath"),
}
# Hidden, deleted with changes tracked, and moved elsewhere with changes tracked.
_HIDING_WORDS = ("v", "deleted", "mvf")
_POSITIONS = {"super": "superscript", "sub": "subscript", "nosupersub": ""}
_DEFAULT_HALF_POINTS = 6


@dataclass
class _Format:
    """What holds at one place in the file."""

    data_group: str = ""
    font: int | None = None
    position: str = ""
    moved_position: str = ""
    hidden_by: frozenset[str] = frozenset()
    # So many characters follow each \u, for readers that do not know Unicode.
    fallback_length: int = 1


def spelled_out(data: bytes) -> bytes:
    """A copy without unseen text, in which symbols are characters and raised or lowered text is marked."""
    rewriter = _Rewriter()
    return b"".join(rewriter.rewritten(data))


def tokens(data: bytes) -> Iterator[tuple[re.Match[bytes], bytes]]:
    """Each stretch of text, control word or brace, with all the bytes that belong to it."""
    at = 0
    while token := _TOKEN.match(data, at):
        at = token.end()
        if token["word"] == b"bin":
            # So many raw bytes follow, and they may look like anything.
            at += max(int(token["number"] or 0), 0)
        yield token, data[token.start() : at]


class _Rewriter:
    def __init__(self) -> None:
        self._format = _Format()
        self._outer_formats: list[_Format] = []
        self._font_names: dict[int | None, bytes] = {}
        self._default_font: int | None = None
        self._field_instruction = b""

    def rewritten(self, data: bytes) -> Iterator[bytes]:
        for token, written in tokens(data):
            if token["text"]:
                yield self._text(written)
            elif token["word"] == b"bin":
                yield written
            elif token["word"]:
                yield self._control_word(token)
            else:
                self._follow_group(token[0])
                yield token[0]

    def _follow_group(self, token: bytes) -> None:
        if token == b"{":
            self._outer_formats.append(replace(self._format))
        elif token == b"}" and self._outer_formats:
            self._format = self._outer_formats.pop()

    def _control_word(self, token: re.Match[bytes]) -> bytes:
        word = token["word"].decode()
        number = int(token["number"]) if token["number"] else None
        if word in ("b", "i"):
            # Emphasis goes, since its asterisks would land inside words and numbers.
            return b"\\%s0 " % token["word"]
        if word == "fldrslt":
            return token[0] + self._inserted_symbol()
        self._follow_word(word, number)
        return token[0]

    def _follow_word(self, word: str, number: int | None) -> None:
        current = self._format
        if word in _DATA_GROUPS:
            current.data_group = word
        elif word in _POSITIONS:
            current.position = "" if number == 0 else _POSITIONS[word]
        elif word in ("up", "dn"):
            half_points = _DEFAULT_HALF_POINTS if number is None else number
            current.moved_position = position_when_moved(half_points if word == "up" else -half_points)
        elif word in _HIDING_WORDS:
            current.hidden_by = current.hidden_by - {word} if number == 0 else current.hidden_by | {word}
        elif word in ("plain", "footnote"):
            self._format = _Format(current.data_group, fallback_length=current.fallback_length)
        elif word == "f":
            current.font = number
        elif word == "deff":
            self._default_font = number
        elif word == "uc":
            current.fallback_length = number or 0
        elif word == "field":
            self._field_instruction = b""

    def _text(self, text: bytes) -> bytes:
        current = self._format
        if current.data_group == "fonttbl":
            self._font_names[current.font] = self._font_names.get(current.font, b"") + text
        elif current.data_group == "fldinst":
            self._field_instruction += text
        if current.data_group or not text.strip(b"\r\n"):
            return text
        font_name = self._font_names.get(self._default_font if current.font is None else current.font, b"")
        font = font_name.partition(b";")[0].strip().decode("latin-1")
        if font in symbols.FONTS:
            text = b"".join(_as_drawn(text, font, current.fallback_length))
        return self._placed(text)

    def _placed(self, text: bytes) -> bytes:
        if self._format.hidden_by:
            return b"{}"
        if position := self._format.position or self._format.moved_position:
            mark = escaped(marks.OF_POSITION[position])
            return mark + text + mark
        return text

    def _inserted_symbol(self) -> bytes:
        """It stands in for the result of a SYMBOL field."""
        field = _SYMBOL_FIELD.match(self._field_instruction)
        if not field:
            return b""
        character, font = chr(int(field[1])), field[2].decode("latin-1")
        if font.startswith(tuple(symbols.FONTS)):
            character = symbols.as_drawn(character, font)
        placed = self._placed(escaped(character))
        self._format.hidden_by |= {"fldrslt"}
        return placed


def _as_drawn(text: bytes, font: str, fallback_length: int) -> Iterator[bytes]:
    to_skip = 0
    for character in _CHARACTER.finditer(text):
        if character["unicode"]:
            code, to_skip = int(character["unicode"]) % 0x10000, fallback_length
        elif to_skip:
            to_skip -= 1
            continue
        elif character["word"]:
            yield character[0]
            continue
        elif character["hex"]:
            code = int(character["hex"], 16)
        else:
            code = ord(character["plain"])
        yield escaped(symbols.text_as_drawn(chr(code), font))


def escaped(character: str) -> bytes:
    return b"{\\uc0\\u%d}" % ord(character)
