"""RTF reads as it looks. Office's binary formats, which could not, get no text."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from servers.catalog.search import extractor, readers
from tests.catalog.content.files import zipped
from tests.catalog.content.test_readers import text_of

HEADER = (
    r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fswiss Arial;}"
    r"{\f1\fcharset2{\*\panose 05050102010706020507}Symbol{\*\falt Times};}"
    r"{\f2\fcharset2 Wingdings;}{\f3\fcharset128 Mincho;}}"
    r"{\stylesheet{\*\cs1\super footnote reference;}}"
)


def rtf(body):
    return f"{HEADER}{body}}}".encode("latin-1")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"10{\super 6} and 106", "10⁶ and 106"),
        (r"10\super 6\nosupersub 7\super 8\super0 9\sub 1\plain 2", "10⁶7⁸9₁2"),
        ("10{\\super -}{\\super\\b 1\r\n2}", "10⁻¹²"),
        (r"H{\sub 2}O, 1{\super st}, 2{\super x\'e9}", "H₂O, 1st, 2^(xé)"),
        (r"10\up6 6\up0  H{\dn 2}O {\up2 level}", "10⁶ H₂O level"),
        (r"2{\super\f3\'93\'8c\u26481?}", "2^(東東)"),
        (r"10{\super 6\par 7}", "10⁶\n\n⁷"),
        (r"5 {\f1 m}g 5 {\f1\'6d}g 5 {\f1\u-3987\'3f}g {\f2\'fe}", "5 µg 5 µg 5 µg ☑"),
        (r'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f1\fs24}}g', "5 µg"),
        (r'5 {\field{\*\fldinst {SYMBOL 109 \\f "Symbol"}}{\fldrslt\f1 m}}g', "5 µg"),
        (r"{\strike 10}20", "~~10~~20"),
        (r"{\deleted 10\u8364?}{\revised 20}", "20"),
        (r"\v 10\v0 20{\mvf 30}", "20"),
        (r"1\fs20\b 0\b0 0", "100"),
        (r"{\pict\bin8 }\super }10", "10"),
        (r"Free{\super\chftn{\footnote Up to 2 m{\super 3}}}", "Free[^1]\n\n[^1]: Up to 2 m³"),
    ],
)
def test_rtf_reads_as_it_looks(body, expected):
    assert text_of("a.rtf", rtf(body)) == expected


def test_an_rtf_tables_cells_keep_their_exponents():
    assert "| 10⁶ | ⁷ |" in text_of("a.rtf", rtf(r"\trowd\cellx1\cellx2\intbl 10\super 6\cell 7\cell\row"))


def test_rtf_that_is_named_doc_is_read_and_needs_no_note():
    reading = readers.read(rtf(r"10{\super 6}"), readers.reader_for("application/msword", None))
    assert reading == ([(None, "10⁶\n")], "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_rtf_that_a_script_or_a_text_editor_left_in_utf_8_is_read_with_a_note(encoding):
    body = r"Wrocław 東 😀, caf\'e9, 2{\super é}, 5 {\f1 m}g{\v ukryć}"
    data = f"{HEADER}{body}}}".encode(encoding)
    for known_encoding in ("", encoding):
        reading = readers.read(data, "office", known_encoding)
        assert reading.pages == [(None, "Wrocław 東 😀, café, 2^(é), 5 µg\n")]
        assert "read as UTF-8" in reading.note


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Caf\xe9 \x80 5", "Café € 5"),
        ("{\\f3 \x93\x8c\x8b\x9e}", "東京"),
        (r"NESTL\'c9\'ae", "NESTLÉ®"),
        ("{\\pict\\bin4 \x89PNG}Caf\\'e9", "Café"),
    ],
)
def test_rtf_in_its_own_code_page_is_not_taken_for_utf_8(body, expected):
    assert readers.read(rtf(body), "office") == ([(None, f"{expected}\n")], "")


@pytest.mark.parametrize("picture", [b"\x89PNG", "é}{".encode()])
def test_a_pictures_raw_bytes_say_nothing_of_the_texts_encoding(picture):
    start = HEADER.encode() + b"{\\pict\\bin4 " + picture + b"}"
    reading = readers.read(start + "Wrocław}".encode(), "office")
    assert reading.pages == [(None, "Wrocław\n")]
    assert "read as UTF-8" in reading.note
    assert readers.read(start + b"Caf\xe9}", "office") == ([(None, "Café\n")], "")


def test_a_stray_backslash_does_not_make_utf_8_look_like_a_mix():
    reading = readers.read(f"{HEADER}Wrocław C:\\élan and on}}".encode(), "office")
    assert reading.pages[0][1].startswith("Wrocław C:")
    assert reading.pages[0][1].endswith("élan and on\n")
    assert "read as UTF-8" in reading.note


def test_rtf_that_mixes_utf_8_with_its_code_page_has_a_note_that_says_so():
    reading = readers.read(HEADER.encode() + b"Caf\xe9 " + "Zoé}".encode(), "office")
    assert reading.pages == [(None, "Café ZoÃ©\n")]
    assert "two encodings" in reading.note


def test_plain_text_with_the_mime_type_of_rtf_is_still_read():
    assert readers.read(b"Walrus", readers.reader_for("text/rtf", "utf-8"), "utf-8").pages == [
        (None, "Walrus")
    ]


PIECES = [
    "{",
    "}",
    "\\",
    r"\super ",
    r"\dn",
    r"\f1 ",
    r"\u-",
    r"\'",
    r"\bin",
    r"\uc",
    r"\v ",
    r"\par ",
    "9",
    "é",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20))
def test_any_rtf_is_read_and_no_mark_is_left(pieces):
    text = text_of("a.rtf", rtf(r"Walrus\par " + "".join(pieces)))
    assert text.startswith("Walrus") and not set(text) & set("\ufdd0\ufdd1\ufdd2")


def compound_file(stream_name):
    """The container of Office's binary formats, with one empty stream, whose name tells the format."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, child):
        encoded = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", encoded, len(encoded), kind, 1, free, free, child, end, 0)

    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
    header += struct.pack("<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    sectors = struct.pack("<2I", 0xFFFFFFFD, end)
    directory = entry("Root Entry", 5, 1) + entry(stream_name, 2, free)
    return header.ljust(512, b"\xff") + sectors.ljust(512, b"\xff") + directory.ljust(512, b"\0")


@pytest.mark.parametrize(
    ("data", "remedy"),
    [
        (compound_file("WordDocument"), "Save it as .docx"),
        (compound_file("Workbook"), "Save it as .xlsx"),
        (compound_file("PowerPoint Document"), "Save it as .pptx"),
        (zipped({"xl/workbook.bin": b""}), "Save it as .xlsx"),
        (compound_file("EncryptedPackage"), "password"),
    ],
    ids=["doc", "xls", "ppt", "xlsb", "encrypted"],
)
def test_a_binary_format_gets_no_text_and_says_what_to_do(data, remedy):
    text = extractor.read(data, "office", 1)
    assert text.cuts == [] and remedy in text.note
