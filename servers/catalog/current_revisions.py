"""Asks Postgres which revision servers are at. All that wait together share one query."""

from servers import jsontext
from servers.catalog.snapshot import Address
from servers.loop import Shared
from servers.statement import Statement, first_column, text_array

_REVISIONS = """
SELECT (
    SELECT json_build_array(w.slug, s.slug, s.id, s.revision)
    FROM catalog_server s JOIN accounts_workspace w ON w.id = s.workspace_id
    WHERE w.slug = split_part(address, '/', 1) AND s.slug = split_part(address, '/', 2)
)
FROM unnest($1::text[]) AS address
"""


class CurrentRevisions:
    def __init__(self) -> None:
        self._statement = Statement("revisions", _REVISIONS)
        self._wanted: set[Address] = set()
        self._next_query = Shared(self._query, fresh=True)

    async def of(self, address: Address) -> tuple[int, int] | None:
        """The server's id and revision at some moment after this was called, if there is such a server."""
        self._wanted.add(address)
        return (await self._next_query(None)).get(address)

    async def _query(self, _: None) -> dict[Address, tuple[int, int]]:
        wanted, self._wanted = self._wanted, set()
        result = await self._statement.run(text_array(["/".join(address).encode() for address in wanted]))
        found = map(jsontext.decode, filter(None, first_column(result)))
        return {Address(workspace, server): (id_, revision) for workspace, server, id_, revision in found}

    async def close(self) -> None:
        await self._statement.close()
