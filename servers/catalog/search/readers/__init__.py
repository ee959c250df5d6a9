"""Takes the text out of files. Each reader is imported only by the process that needs it."""

from servers.catalog.search.readers.base import RTF_STARTS, Reading, Unreadable
from servers.core.decoding import decode_text
from servers.definitions import media

_OPEN_XML = "application/vnd.openxmlformats-officedocument"
_OFFICE_TYPES = (
    f"{_OPEN_XML}.wordprocessingml.document",
    f"{_OPEN_XML}.spreadsheetml.sheet",
    f"{_OPEN_XML}.presentationml.presentation",
    "application/vnd.ms-word.document.macroenabled.12",
    "application/vnd.ms-excel.sheet.macroenabled.12",
    "application/vnd.ms-powerpoint.presentation.macroenabled.12",
    "application/vnd.oasis.opendocument.text",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/vnd.oasis.opendocument.presentation",
    "application/epub+zip",
    "application/msword",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/rtf",
    "text/rtf",
)
_READERS = dict.fromkeys(_OFFICE_TYPES, "office") | {
    "application/pdf": "pdf",
    "message/rfc822": "mail",
    "text/html": "html",
    "application/xhtml+xml": "html",
}
# These need no parser, so they are quick and safe to run in any process.
PLAIN = ("text", "json")


def reader_for(mime_type: str | None, encoding: str | None) -> str:
    """The name of the reader for a stored file, or an empty string if it has no text."""
    mime_type = media.essence(mime_type or "")
    reader = _READERS.get(mime_type, "")
    # Windows gives a CSV file the MIME type of Excel's.
    is_mislabelled = encoding and mime_type == "application/vnd.ms-excel"
    if reader and not is_mislabelled:
        return reader
    if encoding or media.is_text(mime_type):
        return "json" if "json" in mime_type else "text"
    return ""


def read(data: bytes, reader: str, encoding: str = "") -> Reading:
    """Raises `Unreadable`. The text of a plain or HTML file is in `encoding`, if that is known."""
    if reader == "pdf":
        from servers.catalog.search.readers.pdf import read_pdf

        return read_pdf(data)
    # Text that only has the MIME type of an office file is read as the text that it is.
    if reader == "office" and (not encoding or data.startswith(RTF_STARTS)):
        from servers.catalog.search.readers.office import read_office

        return read_office(data)
    if reader == "mail":
        from servers.catalog.search.readers.mail import read_mail

        return read_mail(data)
    if encoding:
        text, note = data.decode(encoding), ""
    else:
        guess, text = decode_text(data)
        note = f"Its encoding is not set, so it was read as {media.encoding_name(guess)}."
        if "\0" in text:
            raise Unreadable(media.HOLDS_ZERO_BYTES)
    if reader == "html":
        from servers.catalog.search.readers.web_pages import markdown_of

        text = markdown_of(text)
    return Reading([(None, text)], note)
