"""Escapes the UTF-8 that a script or a text editor has left in an RTF file.

Word processors write other characters than ASCII as escapes. The converter would read bare UTF-8 in the
file's code page, so that é became Ã©.
"""

import re

from servers.catalog.search.readers.rtf_formatting import escaped
from servers.core.decoding import decode_text

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_NOTE = "It holds characters that are not escaped as RTF asks, and they were read as UTF-8."


def with_utf_8_escaped(data: bytes) -> tuple[bytes, str]:
    """The file, and a note if it held any: a few pairs of a code page's characters are valid UTF-8 too."""
    encoding, text = decode_text(data)
    if encoding != "utf-8":
        return data, ""
    text, count = _NOT_ASCII.subn(lambda found: escaped(found[0]).decode(), text)
    if not count:
        return text.encode(), ""
    return text.encode(), _NOTE
