"""One open stream, and what its client is known to have been told."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field

from servers.access.callers import Caller
from servers.catalog.snapshots.views import View
from servers.core.jsontext import JSON
from servers.core.loop import spawn
from servers.endpoint.http import Http, event
from servers.endpoint.legacy.sessions import LiveSession
from servers.protocol.client import Client
from servers.protocol.messages import notification

# A client that has taken nothing for this long is dropped.
STALL_SECONDS = 30


@dataclass(slots=True, eq=False)
class Listener:
    http: Http
    caller: Caller
    client: Client
    # The digest of each list, and the version of each resource, that it listens for.
    lists: dict[str, str]
    resources: dict[str, str]
    # A modern stream's: what each notification carries, and the response that ends it.
    params: JSON | None = None
    farewell: JSON | None = None
    session: LiveSession | None = None
    # Of a session's streams only the newest speaks: an older one may be dead without our knowing.
    name: str = field(default_factory=lambda: secrets.token_hex(6))
    speaks: bool = True
    token_hash: str | None = None
    since: float = field(default_factory=time.time)
    task: asyncio.Task[None] | None = None
    ending: bool = False
    # While its session is being reloaded, its subscriptions are not known, so later changes wait.
    _reloads: int = 0
    _announced_meanwhile: list[str] = field(default_factory=list)
    # A repeat of a waiting message adds nothing, so a slow reader's backlog is bounded.
    _waiting: dict[bytes, None] = field(default_factory=dict)
    _writing_since: float = 0

    def begin_reload(self) -> None:
        self._reloads += 1

    def follow(self, session: LiveSession) -> None:
        """Takes from its reloaded session whether it speaks, and what it is subscribed to."""
        was_silent = not self.speaks
        self.speaks = self.name == session.stream
        if self.speaks and was_silent:
            # What the other stream was sent may never have arrived.
            self.lists, self.resources = dict(session.seen), {}
        known = self.resources
        self.resources = {uri: known.get(uri, version) for uri, version in session.subscriptions.items()}

    def end_reload(self) -> None:
        """It must then be caught up."""
        self._reloads -= 1
        announced, self._announced_meanwhile = self._announced_meanwhile, []
        for uri in announced:
            self.announce(uri)

    def announce(self, uri: str) -> None:
        """A backend has said that this resource changed."""
        if self._reloads:
            self._announced_meanwhile.append(uri)
        # An empty version means that this caller cannot see the resource.
        elif self.resources.get(uri):
            self._resource_updated(uri)

    def catch_up(self, view: View) -> None:
        if self._reloads:
            return
        for name, digest in self.lists.items():
            if view.digests[name] != digest:
                self.lists[name] = view.digests[name]
                self._notify(f"notifications/{name}/list_changed", self.params)
        for uri, known in self.resources.items():
            if (version := view.resource_version(uri)) != known:
                self.resources[uri] = version
                self._resource_updated(uri)

    def _resource_updated(self, uri: str) -> None:
        self._notify("notifications/resources/updated", (self.params or {}) | {"uri": uri})

    def _notify(self, method: str, params: JSON | None) -> None:
        if self.speaks:
            self.put(event(notification(method, params)))

    def put(self, data: bytes) -> None:
        self._waiting[data] = None
        if not self._writing_since:
            self._writing_since = time.monotonic()
            spawn(self._write())

    def end(self) -> None:
        if not self.ending:
            self.ending = True
            self.put(b"")

    def drop_if_stalled(self) -> None:
        if self.task and 0 < self._writing_since < time.monotonic() - STALL_SECONDS:
            self.http.gone = True
            self.task.cancel()

    async def _write(self) -> None:
        while self._waiting:
            data, self._waiting = b"".join(self._waiting), {}
            await self.http.stream(data)
        if self.ending and not self.http.gone:
            await self.http.respond(200, self.farewell)
        self._writing_since = 0
