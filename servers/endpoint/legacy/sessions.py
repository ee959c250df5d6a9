"""Legacy sessions: rows in Postgres, cached by each process until a notification drops them."""

import contextlib
import secrets
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field

from cachetools import LRUCache

from servers.access.callers import NO_SERVER
from servers.core import bus, database, jsontext, limits
from servers.core.loop import per_loop, spawn
from servers.core.single_flight import Batcher
from servers.protocol.client import Client

SESSION_CHANGED = "session"
CACHED_SESSIONS = 50_000
TOUCH_SECONDS = 3600
# Trimming a caller's sessions reads all of them, so only one handshake in this many does it.
TRIM_ONE_IN = 100

_LOAD = f"""
SELECT coalesce(server_id, {NO_SERVER}), owner, client, log_level, seen, (
    SELECT coalesce(json_object_agg(uri, version), '{{}}') FROM endpoint_subscription
    WHERE session_id = endpoint_session.id
), stream, extract(epoch FROM used_at)::float8
FROM endpoint_session WHERE id = %s AND used_at > now() - interval '{limits.SESSION_IDLE_DAYS} days'
"""
# Locked in one order, so that two processes cannot deadlock.
_NOTE_SEEN = """
UPDATE endpoint_session SET seen = seen || noted.lists
FROM (
    SELECT id, value AS lists FROM jsonb_each(%s::jsonb) JOIN endpoint_session ON id = key
    ORDER BY id FOR UPDATE OF endpoint_session
) noted
WHERE endpoint_session.id = noted.id
"""
# Each of these two ends in an UPDATE of the session, so that `_write` can announce it.
_SUBSCRIBE = f"""
WITH added AS (
    INSERT INTO endpoint_subscription (session_id, uri, version)
    SELECT id, %s, %s FROM endpoint_session session WHERE id = %s AND (
        SELECT count(*) < {limits.SUBSCRIPTIONS}
            AND coalesce(sum(length(uri) + length(version)), 0) < {limits.SUBSCRIBED_CHARACTERS}
        FROM endpoint_subscription WHERE session_id = session.id
    ) FOR KEY SHARE
    ON CONFLICT (session_id, md5(uri)) DO UPDATE SET uri = excluded.uri RETURNING 1
)
UPDATE endpoint_session SET used_at = now() WHERE EXISTS (SELECT FROM added) AND id = %s
"""
_UNSUBSCRIBE = """
WITH removed AS (DELETE FROM endpoint_subscription WHERE session_id = %s AND md5(uri) = md5(%s))
UPDATE endpoint_session SET used_at = now() WHERE id = %s
"""
_NOTE_READ = "UPDATE endpoint_subscription SET version = %s WHERE session_id = %s AND md5(uri) = md5(%s)"
_TRIM = """
DELETE FROM endpoint_session WHERE id IN (
    SELECT id FROM endpoint_session
    WHERE (server_id = %s OR server_id IS NULL) AND owner = %s ORDER BY used_at DESC OFFSET %s
)
"""
_TRIM_SUBSCRIBED = """
DELETE FROM endpoint_session WHERE id IN (
    SELECT id FROM endpoint_session session
    WHERE server_id IS NULL AND owner = %s
        AND EXISTS (SELECT FROM endpoint_subscription WHERE session_id = session.id)
    ORDER BY used_at DESC OFFSET %s
)
"""


@dataclass(slots=True)
class LiveSession:
    id: str
    server_id: int
    owner: str
    client: Client
    log_level: str
    seen: dict[str, str]
    subscriptions: dict[str, str]
    stream: str
    used_at: float
    # What this process last noted of each list. A digest alone can come back after another noted a change.
    _noted: dict[str, tuple[int, str]] = field(default_factory=dict)

    async def saw(self, list_name: str, digest: str, revision: int) -> None:
        """What a client has fetched, not what it was sent, decides whether it is told on reconnecting."""
        if self._noted.get(list_name) != (revision, digest):
            await sessions().note_seen(self.id, list_name, digest)
            self._noted[list_name] = revision, digest

    async def read(self, uri: str, version: str) -> None:
        if self.subscriptions.get(uri, version) != version:
            self.subscriptions[uri] = version
            with contextlib.suppress(database.Unavailable):
                await database.query(_NOTE_READ, [version, self.id, uri])

    async def subscribe(self, uri: str, version: str) -> bool:
        """False if the session is at its limit."""
        is_added = await self._write(_SUBSCRIBE, uri, version, self.id)
        if self.server_id == NO_SERVER and not self.subscriptions:
            await database.query(_TRIM_SUBSCRIBED, [self.owner, limits.SUBSCRIBED_SESSIONS_PER_PERSON])
        return is_added

    async def unsubscribe(self, uri: str) -> None:
        await self._write(_UNSUBSCRIBE, self.id, uri)

    async def change(self, assignment: str, *values: object, only_if: str = "true") -> bool:
        """Update the row, and tell every process once that is committed."""
        sql = f"UPDATE endpoint_session SET {assignment} WHERE {only_if} AND id = %s"
        return await self._write(sql, *values)

    async def delete(self) -> None:
        await self._write("DELETE FROM endpoint_session WHERE id = %s")

    async def _write(self, sql: str, *values: object) -> bool:
        event = f"json_build_array('{SESSION_CHANGED}', id)::text"
        rows = await database.query(
            f"{sql} RETURNING pg_notify('{bus.CHANNEL}', {event}) IS NULL", [*values, self.id]
        )
        sessions().forget(self.id)
        return bool(rows)

    def touch(self) -> None:
        if self.used_at < time.time() - TOUCH_SECONDS:
            self.used_at = time.time()
            spawn(database.query("UPDATE endpoint_session SET used_at = now() WHERE id = %s", [self.id]))


class Sessions:
    def __init__(self) -> None:
        self._bus = bus.get_bus()
        self._bus.on(SESSION_CHANGED, self.forget)
        self._bus.on(bus.RECONNECTED, self._forget_all)
        self._cache: LRUCache[str, LiveSession] = LRUCache(CACHED_SESSIONS)
        # An id leaves this when it changes, and a load that then finds it gone keeps nothing.
        self._loading: set[str] = set()
        self._next_load = Batcher(self._load)
        self._next_write = Batcher(self._write_seen)

    def load(self, session_id: str) -> Awaitable[LiveSession | None]:
        """The session as it is at some moment after this was called, or None if there is none."""
        return self._next_load(session_id)

    def note_seen(self, session_id: str, list_name: str, digest: str) -> Awaitable[None]:
        """After an edit every client lists at once, so they share an UPDATE."""
        return self._next_write(None, (session_id, list_name, digest))

    async def _write_seen(self, _: None, notes: list[tuple[str, str, str]]) -> None:
        seen: dict[str, dict[str, str]] = {}
        for session_id, list_name, digest in notes:
            seen.setdefault(session_id, {})[list_name] = digest
        await database.query(_NOTE_SEEN, [jsontext.to_text(seen)])

    def forget(self, session_id: str) -> None:
        self._cache.pop(session_id, None)
        self._loading.discard(session_id)

    def _forget_all(self) -> None:
        self._cache.clear()
        self._loading.clear()

    def cached(self, session_id: str) -> LiveSession | None:
        session = self._cache.get(session_id) if self._bus.trusted else None
        # One that has been idle may have expired or been trimmed, which nobody announces.
        return session if session and session.used_at > time.time() - TOUCH_SECONDS else None

    async def _load(self, session_id: str, _: list[None]) -> LiveSession | None:
        if not (session_id.isascii() and session_id.isprintable()):
            return None
        self._loading.add(session_id)
        try:
            rows = await database.query(_LOAD, [session_id])
        finally:
            current = session_id in self._loading
            self._loading.discard(session_id)
        self._cache.pop(session_id, None)
        for server_id, owner, client, *rest in rows:
            session = LiveSession(session_id, server_id, owner, Client(**jsontext.decode(client)), *rest)
            if current:
                self._cache[session_id] = session
            return session
        return None


sessions = per_loop(Sessions)


async def create(server_id: int, owner: str, client: Client, seen: dict[str, str]) -> str:
    session_id = secrets.token_urlsafe(24)
    await database.query(
        "INSERT INTO endpoint_session "
        "(id, server_id, owner, client, log_level, seen, stream, created_at, used_at) "
        "VALUES (%s, %s, %s, %s, 'debug', %s::jsonb, '', now(), now())",
        [session_id, server_id or None, owner, jsontext.to_text(client), jsontext.to_text(seen)],
    )
    if secrets.randbelow(TRIM_ONE_IN) == 0:
        await database.query(_TRIM, [server_id, owner, limits.SESSIONS_PER_CALLER])
    return session_id
