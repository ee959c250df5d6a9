"""Name lookups. The event loop has only a few threads for them, which one tenant's slow names would hold."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

from aiohttp.abc import AbstractResolver, ResolveResult

THREADS = 200
LOOKUPS_PER_WORKSPACE = 8

# Threads start only when all others are busy.
_threads = ThreadPoolExecutor(THREADS, "name lookup")


class Resolver(AbstractResolver):
    """One for each workspace."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(LOOKUPS_PER_WORKSPACE)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        # aiohttp lets a lookup finish when its call has given up, so a turn lasts as long as its thread.
        async with self._turns:
            found = await asyncio.get_running_loop().run_in_executor(
                _threads, socket.getaddrinfo, host, port, family, socket.SOCK_STREAM, 0, socket.AI_ADDRCONFIG
            )
        numeric = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(hostname=host, host=str(to[0]), port=port, family=kind, proto=proto, flags=numeric)
            for kind, _, proto, _, to in found
        ]

    async def close(self) -> None:
        pass
