"""A prepared statement on a connection of its own, straight through libpq.

For the two that run all the time: a pooled cursor takes several times the CPU.
"""

import asyncio
import contextlib
import struct
from collections.abc import Callable, Sequence

import psycopg
from psycopg.pq.abc import PGresult

from servers.database import Connection, Unavailable, connect, deadline

SECONDS = 8
_FAILED = psycopg.pq.ExecStatus.FATAL_ERROR
_TEXT = psycopg.postgres.types["text"].oid
_length = struct.Struct("!i").pack


def text_array(texts: Sequence[bytes]) -> bytes:
    """In Postgres' binary form, which needs no escaping on this side and no parsing on that."""
    parts = [struct.pack("!iiIii", 1, 0, _TEXT, len(texts), 1)]
    for text in texts:
        parts += _length(len(text)), text
    return b"".join(parts)


def first_column(result: PGresult) -> list[bytes]:
    return [result.get_value(row, 0) or b"" for row in range(result.ntuples)]


class Statement:
    """Serves one task at a time."""

    def __init__(self, name: str, sql: str, set_up: str = "") -> None:
        self._name = name
        # Left to itself, Postgres would plan it again for each length of array.
        self._sql = f"{set_up}; SET plan_cache_mode = force_generic_plan; PREPARE it AS {sql}".encode()
        self._connection: Connection | None = None

    async def run(self, *parameters: bytes) -> PGresult:
        """Binary in and text out. It may run twice. Raises Unavailable, or psycopg's errors."""
        # An old connection may have died while idle. Only a new one failing means that Postgres is away.
        with contextlib.suppress(psycopg.OperationalError):
            if self._connection:
                return await self._execute(self._connection, parameters)
        try:
            await self.close()
            self._connection = await self._prepared()
            return await self._execute(self._connection, parameters)
        except psycopg.OperationalError as error:
            await self.close()
            raise Unavailable(error) from error

    async def _prepared(self) -> Connection:
        connection = await connect(self._name)
        try:
            with deadline(connection, SECONDS):
                await connection.execute(self._sql)
        except BaseException:
            await connection.close()
            raise
        return connection

    async def _execute(self, connection: Connection, parameters: Sequence[bytes]) -> PGresult:
        wire, loop = connection.pgconn, asyncio.get_running_loop()
        with deadline(connection, SECONDS):
            wire.send_query_prepared(b"it", parameters, [psycopg.pq.Format.BINARY] * len(parameters))
            while wire.flush():
                await _ready(loop.add_writer, loop.remove_writer, wire.socket)
            results = []
            while True:
                while wire.is_busy():
                    await _ready(loop.add_reader, loop.remove_reader, wire.socket)
                    wire.consume_input()
                if (result := wire.get_result()) is None:
                    break
                results.append(result)
        if results[-1].status == _FAILED:
            error = psycopg.errors.error_from_result(results[-1])
            raise error if error.sqlstate else psycopg.OperationalError(str(error))
        return results[-1]

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()


async def _ready(watch: Callable[..., object], unwatch: Callable[[int], object], descriptor: int) -> None:
    ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    watch(descriptor, lambda: None if ready.done() else ready.set_result(None))
    try:
        await ready
    finally:
        unwatch(descriptor)
