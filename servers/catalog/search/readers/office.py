"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB files, as the Markdown that anydoc makes of them."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from html.entities import name2codepoint
from urllib.parse import unquote

import anydoc
from lxml import etree

from servers.catalog.search.readers import (
    formatting,
    html_formatting,
    marks,
    odf_formatting,
    rtf_encoding,
    rtf_formatting,
    sheet_formatting,
)
from servers.catalog.search.readers.base import RTF_STARTS, Reading, Unreadable, zipped
from servers.catalog.search.readers.formatting import WORD, Element

_DAMAGED = "It is damaged, or is not the kind of file that its MIME type names."
_ENCRYPTED = "It is protected by a password. Upload a copy without one."
# The converter reads these without their formatting, and they are binary, so it cannot be spelled out first.
_BINARY_FORMAT = (
    "It is in {program}’s binary format, from which values cannot be read reliably: 10⁶ would become 106. "
    "Save it as {suffix} and upload it again."
)
_BINARY_FORMATS = {
    "doc": _BINARY_FORMAT.format(program="Word", suffix=".docx"),
    "xlsx": _BINARY_FORMAT.format(program="Excel", suffix=".xlsx"),
    "ppt": _BINARY_FORMAT.format(program="PowerPoint", suffix=".pptx"),
}
# How the formats from before 2007 begin, and newer files that have a password.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# The parts that hold formatted text.
_MARKUP = re.compile(r"(?!xl/worksheets/).*\.(xml|xhtml|html?)")
_WORKSHEET = re.compile(r"xl/worksheets/.*\.xml")
_MEANINGFUL_FORMATTING = re.compile(
    rb"vertAlign|:position|:vanish|baseline=|text-position|<su[pb]\b|Symbol|Wingdings"
)
# Office's "Strict Open XML" has the same elements under other names.
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+ml)/main")
_ENTITY = re.compile(rb"&(\w{2,8});")
# anydoc leaves these parts of a Word file out.
_MARGINS = {"Header": "word/header", "Footer": "word/footer", "Comment": "word/comments.xml"}


def read_office(data: bytes) -> Reading:
    """Goes by what the file is: many a .doc is RTF."""
    note = ""
    if data.startswith(b"PK"):
        data = _spelled_out(data)
    elif data.startswith(RTF_STARTS):
        data, note = rtf_encoding.with_utf_8_escaped(data)
        data = rtf_formatting.spelled_out(data)
    else:
        raise Unreadable(_why_not_read(data))
    markdown = marks.resolved(to_markdown(data))
    if not markdown.strip():
        raise Unreadable("It holds no text. If it is a scan, run it through OCR and upload it again.")
    return Reading([(None, markdown)], note)


def _why_not_read(data: bytes) -> str:
    if not data.startswith(_COMPOUND_FILE):
        return _DAMAGED
    if "EncryptedPackage".encode("utf-16-le") in data:
        return _ENCRYPTED
    return _BINARY_FORMATS.get(anydoc.format_from_bytes(data) or "", _DAMAGED)


def to_markdown(data: bytes) -> str:
    with _plain_errors():
        return anydoc.to_markdown_bytes(data)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except anydoc.EncryptedError:
        raise Unreadable(_ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise Unreadable(
            "It is too large or too deeply nested to read. Split it into smaller files."
        ) from None
    except anydoc.ConvertError:
        raise Unreadable(_DAMAGED) from None


def _spelled_out(data: bytes) -> bytes:
    """A copy of the zip in which formatting that carries meaning has become characters."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            parts = {name: package.read(name) for name in package.namelist()}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise Unreadable(_DAMAGED) from None
    if "xl/workbook.bin" in parts:
        raise Unreadable(_BINARY_FORMATS["xlsx"])
    trees = _parsed({name: part for name, part in parts.items() if _MARKUP.fullmatch(name)})
    word_styles = next((root for root in trees.values() if root.tag == f"{WORD}styles"), None)
    for name, root in trees.items():
        if etree.QName(root).localname == "html":
            html_formatting.spell_out(root, _linked_sheets(name, root, parts))
        else:
            formatting.spell_out(root, word_styles)
    if "content.xml" in trees:
        odf_formatting.spell_out(trees["content.xml"], trees.get("styles.xml"))
    trees |= _spelled_worksheets(parts, sheet_formatting.Workbook(trees))
    _add_margins(trees)
    for name, root in trees.items():
        parts[name] = etree.tostring(root.getroottree(), encoding="utf-8")
    return zipped(parts)


def _spelled_worksheets(parts: dict[str, bytes], workbook: sheet_formatting.Workbook) -> dict[str, Element]:
    worksheets = _parsed(
        {
            name: part
            for name, part in parts.items()
            if _WORKSHEET.fullmatch(name) and workbook.needs_spelling(part)
        }
    )
    for worksheet in worksheets.values():
        with _plain_errors():
            workbook.spell_out(worksheet)
    return worksheets


def _parsed(parts: dict[str, bytes]) -> dict[str, Element]:
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
    trees = {}
    for name, part in parts.items():
        part = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/main", part)
        try:
            trees[name] = etree.fromstring(_ENTITY.sub(_numbered, part), parser)
        except etree.XMLSyntaxError:
            # anydoc is more forgiving, but it would read the part without its formatting.
            if _MEANINGFUL_FORMATTING.search(part):
                raise Unreadable(_DAMAGED) from None
    return trees


def _linked_sheets(chapter: str, root: Element, parts: dict[str, bytes]) -> list[bytes]:
    links = [unquote(link.get("href", "")) for link in root.iter("{*}link")]
    names = [posixpath.normpath(posixpath.join(posixpath.dirname(chapter), link)) for link in links]
    return [parts[name] for name in names if name in parts and name.endswith(".css")]


def _numbered(entity: re.Match[bytes]) -> bytes:
    """Books use HTML's names for characters, which XML does not know."""
    code = name2codepoint.get(entity[1].decode())
    return b"&#%d;" % code if code else entity[0]


def _add_margins(trees: dict[str, Element]) -> None:
    """Ends a Word file's body with the text of its headers, footers and comments."""
    lines = [
        f"{label}: {text}"
        for label, prefix in _MARGINS.items()
        for name, root in trees.items()
        if name.startswith(prefix)
        for text in map(_text_of, root.iter(f"{WORD}p"))
        # In a header or a footer, a number alone is the page's.
        if text and (label == "Comment" or not text.isdigit())
    ]
    for body in (body for root in trees.values() for body in root.iterchildren(f"{WORD}body")):
        for line in dict.fromkeys(lines):
            run = etree.SubElement(etree.SubElement(body, f"{WORD}p"), f"{WORD}r")
            etree.SubElement(run, f"{WORD}t").text = line


def _text_of(paragraph: Element) -> str:
    return "".join(
        piece.text or " " for piece in paragraph.iter(f"{WORD}t", f"{WORD}tab", f"{WORD}br")
    ).strip()
