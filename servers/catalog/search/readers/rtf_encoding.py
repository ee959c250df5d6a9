"""Escapes the UTF-8 that a script or a text editor has left in an RTF file.

Word processors write other characters than ASCII as escapes. The converter would read bare UTF-8 in the
file's code page, so that é became Ã©.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from servers.catalog.search.readers.rtf_formatting import escaped, tokens

_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_READ_AS_UTF_8 = "It holds characters that are not escaped as RTF asks, and they were read as UTF-8."
_MIXED = (
    "It may mix two encodings: some characters could be UTF-8 and others cannot. All were read in its "
    "code page, so é may show as Ã©. If so, correct it in a word processor and upload it again."
)


def with_utf_8_escaped(data: bytes) -> tuple[bytes, str]:
    """The file, and a note if it held any: a few pairs of a code page's characters are valid UTF-8 too."""
    data = data.removeprefix(BOM_UTF8)
    if data.isascii():
        return data, ""
    parts = list(_parts(data))
    could_be_utf_8 = {_is_utf_8(run) for text, _ in parts for run in _NOT_ASCII.findall(text)}
    if not any(could_be_utf_8):
        return data, ""
    if not all(could_be_utf_8):
        return data, _MIXED
    return b"".join(_NOT_ASCII.sub(_escaped_run, text) + binary for text, binary in parts), _READ_AS_UTF_8


def _parts(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each stretch of the file that is text, with the raw bytes that follow it, such as a picture's."""
    start = 0
    for token, written in tokens(data):
        if token["word"] == b"bin":
            yield data[start : token.start()], written
            start = token.start() + len(written)
    yield data[start:], b""


def _is_utf_8(run: bytes) -> bool:
    try:
        run.decode()
    except UnicodeDecodeError:
        return False
    return True


def _escaped_run(run: re.Match[bytes]) -> bytes:
    return b"".join(escaped(character) for character in run[0].decode())
