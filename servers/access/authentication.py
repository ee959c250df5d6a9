"""From a bearer token to a caller, cached per process until access changes."""

import contextlib
import time
from functools import lru_cache
from ipaddress import ip_address, ip_network

from servers import database
from servers.access.callers import Caller
from servers.accounts.workspaces import ACCESS_CHANGED
from servers.bus import RECONNECTED, get_bus
from servers.catalog.scopes import EVERYTHING, Scope
from servers.catalog.snapshot import Snapshot
from servers.loop import Shared, per_loop

CALLERS_PER_WORKSPACE = 10_000
# A caller is looked up again this often, which is also how its last use is recorded.
RECHECK_SECONDS = 60

_CALLER = """
WITH key AS (
    SELECT id, name, read_only, item_ids, expires_at FROM access_key
    WHERE token_hash = %(hash)s AND server_id = %(server)s AND revoked_at IS NULL
        AND (expires_at IS NULL OR expires_at > now())
), granted AS (
    SELECT given.id AS grant_id, person.id, person.email, scope.read_only, scope.item_ids, token.expires_at
    FROM oauth_token token
    JOIN oauth_grant given ON given.id = token.grant_id AND given.server_id = %(server)s
    JOIN accounts_membership member ON member.id = given.membership_id
    JOIN accounts_user person ON person.id = member.user_id AND person.is_active
    LEFT JOIN oauth_rolescope scope ON scope.server_id = given.server_id AND scope.role = member.role
    WHERE token.token_hash = %(hash)s AND token.kind = 'access' AND token.expires_at > now()
), key_used AS (
    UPDATE access_key SET last_used_at = now() WHERE id IN (
        SELECT id FROM access_key
        WHERE id IN (SELECT id FROM key) AND (last_used_at IS NULL OR last_used_at < now() - interval '30 s')
        FOR UPDATE SKIP LOCKED
    )
), grant_used AS (
    UPDATE oauth_grant SET last_used_at = now() WHERE id IN (
        SELECT id FROM oauth_grant
        WHERE id IN (SELECT grant_id FROM granted)
            AND (last_used_at IS NULL OR last_used_at < now() - interval '30 s')
        FOR UPDATE SKIP LOCKED
    )
)
SELECT 'key', id, name, read_only, item_ids, extract(epoch FROM expires_at)::float8, NULL::bigint FROM key
UNION ALL
SELECT 'user', id, email, read_only IS TRUE, item_ids, extract(epoch FROM expires_at)::float8, grant_id
FROM granted
"""


async def _find(server_id: int, token_hash: str) -> Caller | None:
    rows = await database.query(_CALLER, {"hash": token_hash, "server": server_id})
    for kind, caller_id, name, read_only, item_ids, expires_at, grant_id in rows:
        scope = Scope.of(read_only, item_ids)
        return Caller(kind, str(caller_id), name, scope, expires_at or float("inf"), grant_id)
    return None


_SCOPE = {
    "key": """
        SELECT read_only, item_ids FROM access_key
        WHERE id = %(id)s AND server_id = %(server)s AND revoked_at IS NULL
            AND (expires_at IS NULL OR expires_at > now())
    """,
    # A role's scope binds its grants, not its members in the dashboard.
    "user": """
        SELECT scope.read_only IS TRUE, scope.item_ids FROM accounts_membership member
        JOIN accounts_user person ON person.id = member.user_id AND person.is_active
        JOIN catalog_server server ON server.workspace_id = member.workspace_id
        LEFT JOIN oauth_rolescope scope
            ON scope.server_id = server.id AND scope.role = member.role AND %(grant)s::bigint IS NOT NULL
        WHERE person.id = %(id)s AND server.id = %(server)s
            AND (%(grant)s::bigint IS NULL OR EXISTS (SELECT FROM oauth_grant WHERE id = %(grant)s))
    """,
}


async def current_scope(server_id: int, caller: Caller) -> Scope | None:
    """For work that starts after its token was checked. None if the key, membership or grant is gone."""
    if (query := _SCOPE.get(caller.type)) is None:
        return EVERYTHING
    rows = await database.query(query, {"id": int(caller.id), "server": server_id, "grant": caller.grant_id})
    return Scope.of(*rows[0]) if rows else None


class Authenticator:
    def __init__(self) -> None:
        self._bus = get_bus()
        self._known: dict[int, dict[tuple[int, str], tuple[Caller, float]]] = {}
        self._bus.on(ACCESS_CHANGED, lambda workspace_id: self._known.pop(workspace_id, None))
        self._bus.on(RECONNECTED, self._known.clear)
        self._look_up = Shared(self._load, fresh=True)

    def cached(self, snapshot: Snapshot, token_hash: str) -> Caller | None:
        """On None, ask `confirmed`."""
        known = self._known.get(snapshot.route.workspace_id)
        found = known and known.get((snapshot.id, token_hash))
        return found[0] if found and time.time() < found[1] and self._bus.trusted else None

    async def confirmed(self, snapshot: Snapshot, token_hash: str) -> Caller | None:
        return await self._look_up((snapshot.workspace_id, snapshot.id, token_hash))

    async def _load(self, wanted: tuple[int, int, str]) -> Caller | None:
        workspace_id, server_id, token_hash = wanted
        # A change during the query discards this dict, and with it what is about to be stored.
        known = self._known.setdefault(workspace_id, {})
        caller = await _find(server_id, token_hash)
        known.pop((server_id, token_hash), None)
        if caller:
            if len(known) >= CALLERS_PER_WORKSPACE:
                del known[next(iter(known))]
            known[server_id, token_hash] = caller, min(caller.expires_at, time.time() + RECHECK_SECONDS)
        return caller


authenticator = per_loop(Authenticator)


@lru_cache(maxsize=10_000)
def anonymous(host: str) -> Caller:
    with contextlib.suppress(ValueError):
        address = ip_address(host)
        if address.version == 6:
            # One IPv6 customer holds a whole /64.
            host = str(address.ipv4_mapped or ip_network((address, 64), strict=False))
    return Caller("anonymous", host, host)
