"""When two people edit one thing, the second to save is told, and loses nothing."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet

from servers import jsontext
from servers.catalog.models import Connection, Item, Revision, Server
from servers.dashboard.history.steps import diff_between
from servers.dashboard.refusals import HeldBack
from servers.errors import Place, describe_place
from servers.jsontext import JSON

Edited = Item | Connection | Server

_ABSENT: Any = object()
# An item has one of these.
_BACKENDS = ("webhook", "request", "content", "messages")


class VersionedForm(forms.Form):
    # If not, a second save replaces the other person's changes.
    merges: ClassVar[bool] = True

    # The version that the form was opened on, and a later one that its author has been shown.
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)
    told_of = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def reconciled(self, edited: Edited, mine: JSON) -> JSON:
        """What to save over `edited.version`. Raises HeldBack if that version is news to the author."""
        if self.cleaned_data["version"] in (None, edited.version):
            return mine
        base = as_opened(edited, self.data) or {}
        merged, clashes = merge(base, mine, edited.stored) if self.merges else (mine, [])
        if self.cleaned_data["told_of"] == edited.version:
            return merged
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data["told_of"] = str(edited.version)
        theirs = _revisions(edited).latest("id")
        diff = diff_between(theirs.server, base, edited.stored)
        raise HeldBack("components/conflict.html", theirs=theirs, diff=diff, clashes=clashes)


def _revisions(edited: Edited) -> QuerySet[Revision]:
    if isinstance(edited, Connection):
        return edited.server.revisions.filter(kind="connection", key=edited.name)
    return edited.revisions.filter(kind="server") if isinstance(edited, Server) else edited.revisions.all()


def as_opened(edited: Edited | None, posted: Mapping[str, Any] | None) -> JSON | None:
    """The definition that a posted form started from, if it names a version that there has been."""
    version = posted.get("version", "") if posted else ""
    if edited is None or not (version.isascii() and version.isdigit() and len(version) < 10):
        return None
    revision = _revisions(edited).filter(version=int(version)).order_by("id").last()
    return revision.stored if revision else None


def merge(base: JSON, mine: JSON, theirs: JSON) -> tuple[JSON, list[str]]:
    """Both sets of changes, and the places that both changed, where `mine` wins."""
    clashes: list[str] = []
    merged = dict(_join(base, mine, theirs, (), clashes))
    if len(backends := [name for name in _BACKENDS if name in merged]) > 1:
        for name in (name for name in backends if name not in mine):
            del merged[name]
            clashes.append(name)
    return merged, clashes


def _same(one: Any, other: Any) -> bool:
    # To Python, true equals 1.
    return one is other if _ABSENT in (one, other) else jsontext.encode(one) == jsontext.encode(other)


def _join(base: Any, mine: Any, theirs: Any, place: Place, clashes: list[str]) -> Any:
    if _same(theirs, base) or _same(theirs, mine):
        return mine
    # A hash, a size and an encoding describe one file together.
    if isinstance(mine, dict) and isinstance(theirs, dict) and place != ("content",):
        base = base if isinstance(base, dict) else {}
        joined = {}
        for key in mine | theirs:
            was, own, other = (side.get(key, _ABSENT) for side in (base, mine, theirs))
            joined[key] = _join(was, own, other, (*place, key), clashes)
        return {key: value for key, value in joined.items() if value is not _ABSENT}
    if _same(mine, base):
        return theirs
    clashes.append(describe_place(place))
    return mine
