"""This process's open streams. Any event has them compared with the server as it is, so none is replayed."""

import asyncio
import contextlib
import time

from django.conf import settings

from servers.access.authentication import authenticator
from servers.access.callers import NO_SERVER
from servers.accounts.workspaces import ACCESS_CHANGED
from servers.calls.limits.concurrency import ConcurrencyLimit
from servers.catalog.contents import RESOURCE_UPDATED
from servers.catalog.edits import SERVER_CHANGED
from servers.catalog.snapshots.cache import snapshots
from servers.catalog.snapshots.snapshot import Snapshot
from servers.core import database
from servers.core.bus import RECONNECTED, get_bus
from servers.core.loop import per_loop, spawn
from servers.endpoint import gate
from servers.endpoint.audiences import Audience
from servers.endpoint.http import KEEP_ALIVE, KEEP_ALIVE_SECONDS
from servers.endpoint.legacy.sessions import SESSION_CHANGED, sessions
from servers.endpoint.listeners import Listener
from servers.endpoint.workspace.audience import WorkspaceAudience
from servers.protocol.messages import too_many

TICK_SECONDS = 1
# Calls get a turn this often while many streams catch up.
TURN_SECONDS = 0.01


class Streams:
    def __init__(self) -> None:
        # Their handlers must run before ours, or we would catch up from what they are about to drop.
        for cache in (snapshots, authenticator, sessions):
            cache()
        self._bus = get_bus()
        self._bus.on(SERVER_CHANGED, self._server_changed)
        self._bus.on(ACCESS_CHANGED, self._access_changed)
        self._bus.on(RESOURCE_UPDATED, self._resource_updated)
        self._bus.on(SESSION_CHANGED, self._session_changed)
        self._bus.on(RECONNECTED, self._reconnected)
        # By server, and for workspaces' own URLs, by workspace.
        self._of_servers: dict[int, Audience] = {}
        self._of_workspaces: dict[int, WorkspaceAudience] = {}
        self._by_session: dict[str, set[Listener]] = {}
        self._audience_of: dict[Listener, Audience] = {}
        self._limit = ConcurrencyLimit("streams", settings.WORKSPACE_STREAM_LIMIT)
        self._closing = False
        spawn(self._tick())

    async def serve(self, snapshot: Snapshot, listener: Listener, greeting: bytes) -> None:
        """Returns when the stream has ended."""
        http, session = listener.http, listener.session
        if not self._limit.enter(snapshot.workspace_id, listener.caller):
            error = too_many(f"This workspace is at its limit of {self._limit.cap:,} open streams.", 5)
            raise gate.refuse(http, snapshot, "too many streams", error)
        listener.task, listener.token_hash = asyncio.current_task(), gate.token_hash(http)
        try:
            if session:
                self._by_session.setdefault(session.id, set()).add(listener)
                await session.change("stream = %s", listener.name)
            audience = self._audience_of[listener] = self._audience_for(snapshot)
            audience.listeners.add(listener)
            listener.put(greeting)
            audience.note_listeners()
            self._refresh_soon(audience, {listener})
            if self._closing:
                listener.end()
            await http.disconnected()
        except asyncio.CancelledError:
            if not http.gone:
                raise
        finally:
            self._limit.leave(snapshot.workspace_id)
            self._remove(listener)

    def _audience_for(self, snapshot: Snapshot) -> Audience:
        fields = snapshot.id, snapshot.address, snapshot.workspace_id
        if snapshot.id == NO_SERVER:
            return self._of_workspaces.setdefault(snapshot.workspace_id, WorkspaceAudience(*fields))
        return self._of_servers.setdefault(snapshot.id, Audience(*fields))

    def _all_audiences(self) -> list[Audience]:
        return [*self._of_servers.values(), *self._of_workspaces.values()]

    def _audiences_with(self, server_id: int) -> list[Audience]:
        found: list[Audience] = [one for one in self._of_workspaces.values() if one.depends_on(server_id)]
        if server_id in self._of_servers:
            found.append(self._of_servers[server_id])
        return found

    def _remove(self, listener: Listener) -> None:
        if audience := self._audience_of.pop(listener, None):
            audience.listeners.discard(listener)
            audience.behind.discard(listener)
            audience.note_listeners()
            if not audience.listeners and audience.server_id == NO_SERVER:
                del self._of_workspaces[audience.workspace_id]
            elif not audience.listeners:
                del self._of_servers[audience.server_id]
        if listener.session:
            self._by_session[listener.session.id].discard(listener)
            if not self._by_session[listener.session.id]:
                del self._by_session[listener.session.id]

    def end_all(self) -> None:
        self._closing = True
        for audience in self._all_audiences():
            for listener in audience.listeners:
                listener.end()

    def _server_changed(self, server_id: int, revision: int | None) -> None:
        for audience in self._audiences_with(server_id):
            self._refresh_soon(audience, audience.listeners)

    def _access_changed(self, workspace_id: int, person_ids: list[int] | None = None) -> None:
        people = set(person_ids or ())
        for audience in self._all_audiences():
            if audience.workspace_id == workspace_id:
                concerned = {one for one in audience.listeners if not people or one.caller.depends_on(people)}
                self._refresh_soon(audience, concerned)

    def _reconnected(self) -> None:
        for audience in self._all_audiences():
            self._refresh_soon(audience, audience.listeners)
        if self._by_session:
            spawn(self._reload_every_session())

    def _resource_updated(self, server_id: int, uri: str) -> None:
        for audience in self._audiences_with(server_id):
            if known_as := audience.uri_of(server_id, uri):
                for listener in audience.listeners:
                    listener.announce(known_as)

    def _session_changed(self, session_id: str) -> asyncio.Task[None] | None:
        listeners = list(self._by_session.get(session_id, ()))
        if not listeners:
            return None
        for listener in listeners:
            listener.begin_reload()
        return spawn(self._reload_and_resume(session_id, listeners))

    async def _reload_every_session(self) -> None:
        """One at a time, so that calls can still use the database."""
        for session_id in list(self._by_session):
            if reload := self._session_changed(session_id):
                await reload

    async def _reload_and_resume(self, session_id: str, listeners: list[Listener]) -> None:
        try:
            while session_id in self._by_session:
                with contextlib.suppress(database.Unavailable):
                    return await self._reload_session(session_id, listeners)
                await asyncio.sleep(TICK_SECONDS)
        finally:
            for listener in listeners:
                listener.end_reload()
                if audience := self._audience_of.get(listener):
                    self._refresh_soon(audience, {listener})

    async def _reload_session(self, session_id: str, listeners: list[Listener]) -> None:
        session = await sessions().load(session_id)
        still_open = [one for one in listeners if one in self._by_session.get(session_id, ())]
        for listener in still_open:
            if session is None:
                listener.end()
            else:
                listener.follow(session)
        if session and still_open and not session.stream:
            await session.change("stream = %s", still_open[0].name, only_if="stream = ''")

    def _refresh_soon(self, audience: Audience, listeners: set[Listener]) -> None:
        audience.behind |= listeners
        if not audience.refreshing:
            audience.refreshing = True
            spawn(self._refresh(audience))

    async def _refresh(self, audience: Audience) -> None:
        try:
            while behind := audience.behind:
                audience.behind = set()
                try:
                    await self._catch_up(audience, behind)
                except database.Unavailable:
                    audience.behind |= behind & audience.listeners
                    await asyncio.sleep(TICK_SECONDS)
        finally:
            audience.refreshing = False

    async def _catch_up(self, audience: Audience, listeners: set[Listener]) -> None:
        busy_until = time.monotonic() + TURN_SECONDS
        async for view, group in audience.views(listeners):
            for listener in group:
                if view:
                    listener.catch_up(view)
                else:
                    listener.end()
                if time.monotonic() > busy_until:
                    await asyncio.sleep(0)
                    busy_until = time.monotonic() + TURN_SECONDS

    async def _tick(self) -> None:
        keep_alive_at = time.monotonic() + KEEP_ALIVE_SECONDS
        while True:
            await asyncio.sleep(TICK_SECONDS)
            due = time.monotonic() >= keep_alive_at
            keep_alive_at += KEEP_ALIVE_SECONDS * due
            for audience in self._all_audiences():
                now = time.time()
                # Without events, asking Postgres is the only way to hear of anything.
                doubtful = (
                    {one for one in audience.listeners if one.caller.expires_at < now}
                    if self._bus.trusted
                    else audience.listeners
                )
                if doubtful:
                    self._refresh_soon(audience, doubtful)
                for listener in audience.listeners if due else ():
                    listener.drop_if_stalled()
                    listener.put(KEEP_ALIVE)
                    if listener.session:
                        listener.session.touch()


streams = per_loop(Streams)
