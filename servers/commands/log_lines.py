"""What `pegboard logs` prints, a batch of lines at a time."""

import re
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError, connection
from django.db.models import QuerySet

from servers import jsontext
from servers.calls import records
from servers.calls.insights.following import POLL_SECONDS, Follower
from servers.calls.models import Call
from servers.catalog.models import Server
from servers.jsontext import JSON

# Clients choose much of this text, and these could drive a terminal or reorder a line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_DELETE = "\x7f"
_ARGUMENT_CHARACTERS = 200


def harmless(line: str) -> str:
    """The escapes are JSON's, so a line of JSON keeps its meaning."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", line)


def _described(call: JSON) -> str:
    at = datetime.fromisoformat(str(call["at"]))
    if (arguments := jsontext.to_text(call.get("arguments"))) in ("{}", "null"):
        arguments = ""
    notes = [call["cause"], "" if call["source"] == "client" else call["source"]]
    parts = [
        f"{at:%Y-%m-%dT%H:%M:%SZ}  {call['outcome']:<12} {call['duration_ms']:>7,.0f} ms",
        f"{call['method']} {call['name']}",
        call["caller_name"],
        arguments[:_ARGUMENT_CHARACTERS] + "…" * (len(arguments) > _ARGUMENT_CHARACTERS),
        *(f"({note})" for note in notes if note),
    ]
    return "  ".join(filter(None, parts))


def lines(calls: list[JSON], as_json: bool) -> str:
    if not as_json:
        return "".join(f"{harmless(_described(call))}\n" for call in calls)
    encoded = [jsontext.to_text(call) for call in calls]
    # JSON has escaped all other controls in ASCII, and looking for them would take a third of the time.
    return "".join(
        f"{line if line.isascii() and _DELETE not in line else harmless(line)}\n" for line in encoded
    )


def _as_json(calls: Iterable[Call]) -> list[JSON]:
    return [records.as_json(call, payloads=True) for call in calls]


class Local:
    """The log in this machine's database. `remote.Remote` has the same two methods."""

    def __init__(self, server: Server) -> None:
        self._server = server
        # Named tuples, which are made several times faster than models.
        self._calls: QuerySet[Any] = records.calls_of(server).values_list(
            *records.DESCRIBED, *records.PAYLOADS, named=True
        )

    @records.by_index()
    def _last(self, limit: int) -> QuerySet[Call]:
        ids = list(self._calls.values_list("id", flat=True)[limit - 1 : limit]) if limit else []
        return self._calls.filter(id__gte=ids[0]) if ids else self._calls

    def newest(self, limit: int) -> Iterator[list[JSON]]:
        left = limit or None
        for batch in records.batches(self._last(limit)):
            yield _as_json(batch[:left])
            if left and (left := left - len(batch)) <= 0:
                return

    def follow(self, limit: int) -> Iterator[list[JSON]]:
        """The last calls, oldest first, and then each call once, when it has ended."""
        follower = Follower(self._server)
        for batch in records.batches(self._last(limit), oldest_first=True):
            yield _as_json(call for call in batch if not follower.will_report(call))
        waiting: list[UUID] = []
        while True:
            time.sleep(POLL_SECONDS)
            try:
                waiting += [call_id for call_id in follower.poll() if call_id not in follower.running]
                while ids := waiting[: records.BATCH_ROWS]:
                    yield _as_json(self._calls.filter(id__in=ids).order_by("id"))
                    del waiting[: len(ids)]
            except (OperationalError, InterfaceError):
                # Postgres is restarting. The follower keeps its place.
                connection.close()
