"""YAML's syntax, from libyaml. PyYAML's own loaders follow YAML 1.1, and take several times as long."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import ScalarEvent

# libyaml refuses these, or takes them for line breaks as YAML 1.1 did.
_MISREAD = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def events_of(text: str) -> Iterator[Any]:
    if not _MISREAD.search(text):
        return _parsed(text)
    used = set(text)
    odd = sorted(filter(_MISREAD.match, used))
    spare = (chr(code) for code in range(0x10FFFD, 0xFFFF, -1) if chr(code) not in used)
    stand_ins = dict(zip(odd, spare, strict=False))
    masked = text.translate(str.maketrans(stand_ins))
    return _unmasked(_parsed(masked), {ord(mask): real for real, mask in stand_ins.items()})


class _Slices:
    """Given the text itself, libyaml would keep a copy of all of it."""

    def __init__(self, text: str) -> None:
        self._text, self._end = text, 0

    def read(self, size: int) -> str:
        start, self._end = self._end, self._end + size
        return self._text[start : self._end]


def _parsed(text: str) -> Iterator[Any]:
    return iter(yaml.CBaseLoader(_Slices(text)).get_event, None)  # type: ignore[arg-type]


def _unmasked(events: Iterator[Any], table: dict[int, str]) -> Iterator[Any]:
    for event in events:
        if type(event) is ScalarEvent and not event.value.isascii():
            event.value = event.value.translate(table)
        yield event
