"""Notes who listens, who has listed or called and who was refused, for the dashboard.

It never holds up a request.
"""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from cachetools import LRUCache

from servers.access.callers import Caller
from servers.catalog.models import Server
from servers.catalog.snapshots.snapshot import Snapshot
from servers.core import database, jsontext
from servers.core.jsontext import JSON
from servers.core.loop import per_loop, spawn
from servers.endpoint.listeners import Listener
from servers.endpoint.models import Presence, Refusal, Visit
from servers.endpoint.workspace.directory import ServerAt, WorkspaceSnapshot
from servers.protocol.client import Client

WRITE_SECONDS = 0.25
HEARTBEAT_SECONDS = 10
FRESH = timedelta(seconds=3 * HEARTBEAT_SECONDS)
# A client names itself, so a stranger could invent any number of them.
VISITS_PER_WRITE = 100
VISITS_PER_SECOND = 20
MOST_SEEN = 50_000
GROUPS_PER_SERVER = 500

# A deletion locks the server's row before it calls `forget`. So it either waits for a write and then removes
# its rows, or has the write skip that server. An edit takes a weaker lock, which this one passes.
_SERVER_STAYS = "EXISTS (SELECT FROM catalog_server WHERE id = given.server_id FOR KEY SHARE SKIP LOCKED)"

_PRESENCE = f"""
INSERT INTO endpoint_presence (server_id, process, listeners, at)
SELECT server_id, %s, listeners, now()
FROM json_to_recordset(%s::json) AS given (server_id bigint, listeners text)
WHERE {_SERVER_STAYS}
ON CONFLICT (server_id, process) DO UPDATE SET listeners = excluded.listeners, at = excluded.at
"""
_VISITS = f"""
INSERT INTO endpoint_visit
SELECT * FROM json_populate_recordset(NULL::endpoint_visit, %s::json) AS given
WHERE {_SERVER_STAYS} ORDER BY server_id, who
ON CONFLICT (server_id, who) DO UPDATE
SET client_version = excluded.client_version, at = excluded.at, listed = (
    SELECT coalesce(jsonb_object_agg(kind, revision), '{{}}') FROM (
        SELECT key, max(value::bigint) FROM (
            SELECT * FROM jsonb_each(endpoint_visit.listed)
            UNION ALL SELECT * FROM jsonb_each(excluded.listed)
        ) both_writes GROUP BY key
    ) AS newest (kind, revision)
)
"""
_REFUSALS = f"""
INSERT INTO endpoint_refusal
SELECT * FROM json_populate_recordset(NULL::endpoint_refusal, %s::json) AS given
WHERE {_SERVER_STAYS} ORDER BY server_id, cause
ON CONFLICT (server_id, day, cause) DO UPDATE SET count = endpoint_refusal.count + excluded.count,
    last_address = excluded.last_address, last_agent = excluded.last_agent, at = excluded.at
"""


def _who(caller: Caller, client: Client) -> str:
    return f"{caller.type}:{caller.id} {client.revision} {client.name}"


def _describe(caller: Caller, client: Client) -> JSON:
    return {
        "who": _who(caller, client),
        "caller_type": caller.type,
        "caller_name": caller.name,
        "client_name": client.name,
        "client_version": client.version,
        "protocol": client.revision,
    }


class Recorder:
    def __init__(self) -> None:
        self._process = secrets.token_hex(8)
        self._listeners: dict[int, Collection[Listener]] = {}
        self._changed: set[int] = set()
        self._visited: LRUCache[tuple[int, str, str], int] = LRUCache(50_000)
        # Those that were noted lately. The more there are, the longer until each is noted again.
        self._seen: set[tuple[int, str]] = set()
        self._visits: dict[tuple[int, str], JSON] = {}
        self._refusals: dict[tuple[int, str], JSON] = {}
        spawn(self._keep_writing())

    def listening(self, server_id: int, listeners: Collection[Listener]) -> None:
        self._listeners[server_id] = listeners
        self._changed.add(server_id)

    def listed(self, snapshot: Snapshot, caller: Caller, client: Client, kind: str) -> None:
        if not isinstance(snapshot, WorkspaceSnapshot):
            self._listed(snapshot, caller, client, kind)
            self.seen(snapshot, caller, client)
            return
        key = snapshot.id, _who(caller, client), kind
        if self._visited.get(key) != snapshot.revision and all(
            self._listed(server, caller, client, kind) for server in snapshot.servers
        ):
            self._visited[key] = snapshot.revision

    def _listed(self, server: Snapshot | ServerAt, caller: Caller, client: Client, kind: str) -> bool:
        """Whether it is noted."""
        key = server.id, _who(caller, client), kind
        if self._visited.get(key) == server.revision:
            return True
        if visit := self._visit(server, caller, client):
            self._visited[key] = visit["listed"][kind] = server.revision
        return visit is not None

    def seen(self, snapshot: Snapshot, caller: Caller, client: Client) -> None:
        key = snapshot.id, _who(caller, client)
        if key not in self._seen and self._visit(snapshot, caller, client):
            self._seen.add(key)

    def _visit(self, snapshot: Snapshot | ServerAt, caller: Caller, client: Client) -> JSON | None:
        """The client's row in the next write, if that has room."""
        key = snapshot.id, _who(caller, client)
        if key not in self._visits and len(self._visits) < VISITS_PER_WRITE:
            self._visits[key] = _describe(caller, client) | {
                "server_id": snapshot.id,
                "listed": {},
                "at": "now",
            }
        return self._visits.get(key)

    def refused(self, server_id: int, cause: str, address: str, agent: str) -> None:
        row: JSON = {"server_id": server_id, "day": "today", "cause": cause, "count": 0, "at": "now"}
        row = self._refusals.setdefault((server_id, cause), row)
        row |= {
            "count": row["count"] + 1,
            "last_address": address,
            "last_agent": agent[:200].replace("\0", ""),
        }

    async def _keep_writing(self) -> None:
        heartbeat_at = seen_since = 0.0
        while True:
            await asyncio.sleep(WRITE_SECONDS)
            if time.monotonic() > heartbeat_at:
                heartbeat_at = time.monotonic() + HEARTBEAT_SECONDS
                self._changed |= self._listeners.keys()
            pause = max(HEARTBEAT_SECONDS, len(self._seen) / VISITS_PER_SECOND)
            if time.monotonic() > seen_since + pause or len(self._seen) > MOST_SEEN:
                seen_since = time.monotonic()
                self._seen.clear()
            with contextlib.suppress(database.Unavailable):
                await self.write()

    async def write(self) -> None:
        changed, visits, refusals = self._changed, self._visits, self._refusals
        self._changed, self._visits, self._refusals = set(), {}, {}
        if changed:
            rows = [{"server_id": server_id, "listeners": self._summary(server_id)} for server_id in changed]
            await database.query(_PRESENCE, [self._process, jsontext.to_text(rows)])
        for sql, noted in ((_VISITS, visits), (_REFUSALS, refusals)):
            if noted:
                await database.query(sql, [jsontext.to_text(list(noted.values()))])

    def _summary(self, server_id: int) -> str:
        groups: dict[str, JSON] = {}
        for listener in self._listeners[server_id]:
            who = _who(listener.caller, listener.client)
            if who not in groups and len(groups) < GROUPS_PER_SERVER:
                groups[who] = _describe(listener.caller, listener.client) | {
                    "since": listener.since,
                    "streams": 0,
                    "read_only": listener.caller.scope.read_only,
                    "lists": [],
                }
            if group := groups.get(who):
                group["since"] = min(group["since"], listener.since)
                group["lists"] = list({*group["lists"], *listener.lists})
                group["streams"] += listener.speaks
        if not groups:
            del self._listeners[server_id]
        return jsontext.to_text(list(groups.values()))


presence = per_loop(Recorder)


def forget(server: Server, **_: Any) -> None:
    """These rows have no foreign key to take them along with their server."""
    for model in (Presence, Visit, Refusal):
        model.objects.filter(server_id=server.pk).delete()
