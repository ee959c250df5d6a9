"""Bounds the bytes of large payloads that a process has in flight, in all and for each workspace.

Bytes are reserved before they are kept, and are given back when the asyncio task that reserved them ends.
Each request and each round of a background call has a task of its own.
"""

import asyncio
import contextlib
import time
from collections import Counter
from dataclasses import dataclass

from servers.core import limits
from servers.core.loop import per_loop

# A payload's first bytes need no reservation: the cap on calls in flight bounds them.
FREE_BYTES = 32 * limits.KB
WAIT_SECONDS = 20
# Parsed, a list or object of two bytes takes about as much as this many bytes of text do in all their forms.
BYTES_PER_CONTAINER = 16
# So that one reply of nothing but brackets leaves room for other workspaces.
MOST_FOR_PARSING = limits.BYTES_IN_FLIGHT_PER_PROCESS // 2

_ALL_BUT_OPENING_BRACKETS = bytes(set(range(256)).difference(b"[{"))


class NoRoom(Exception):
    def __init__(self) -> None:
        super().__init__(
            "Too many large requests and replies are in flight, and this one's turn did not come."
        )


async def reserve(workspace_id: int, size: int, seconds: float = WAIT_SECONDS) -> None:
    """Adds to what the current task holds, waiting for room if there is none. Raises NoRoom."""
    await budget().reserve(workspace_id, size, seconds)


async def reserve_for_parsing(workspace_id: int, json: bytes) -> None:
    """What it takes beyond its length, which is already reserved. Raises NoRoom."""
    if len(json) > FREE_BYTES:
        containers = len(json.translate(None, _ALL_BUT_OPENING_BRACKETS))
        await reserve(workspace_id, min(containers * BYTES_PER_CONTAINER, MOST_FOR_PARSING))


class Account:
    """For bytes that arrive for the current task, but are read by another, as a database's driver does."""

    def __init__(self, workspace_id: int, seconds: float) -> None:
        self._workspace_id = workspace_id
        self._seconds = seconds
        self._task = asyncio.current_task()
        self._unreserved = -FREE_BYTES
        self._one_at_a_time = asyncio.Lock()

    def add(self, size: int) -> bool:
        """True if the reader must now wait for `settle` before it reads on."""
        self._unreserved += size
        return self._unreserved > 0

    async def settle(self) -> None:
        """Returns early if the task ends, or after its `seconds`, by when it must have stopped the reader."""
        async with self._one_at_a_time:
            if self._unreserved > 0 and self._task and not self._task.done():
                size, self._unreserved = self._unreserved, 0
                with contextlib.suppress(NoRoom):
                    await budget().reserve(self._workspace_id, size, self._seconds, self._task)


@dataclass(eq=False, slots=True)
class _Holder:
    workspace_id: int
    since: float
    size: int = 0


class Budget:
    """Holders that each have half of a payload could wait for each other for ever.

    So one at a time may overdraw its workspace's share, and one the process's, until its task ends.
    """

    def __init__(
        self,
        process_bytes: int = limits.BYTES_IN_FLIGHT_PER_PROCESS,
        workspace_bytes: int = limits.BYTES_IN_FLIGHT_PER_WORKSPACE,
    ) -> None:
        self._process_bytes = process_bytes
        self._workspace_bytes = workspace_bytes
        self._total = 0
        self._by_workspace: Counter[int] = Counter()
        self._holders: dict[asyncio.Task[object], _Holder] = {}
        self._waiting: dict[asyncio.Future[None], tuple[_Holder, int]] = {}
        self._overdraws_process: _Holder | None = None
        self._overdraws_workspace: dict[int, _Holder] = {}

    async def reserve(
        self, workspace_id: int, size: int, seconds: float, task: asyncio.Task[object] | None = None
    ) -> None:
        task = task or asyncio.current_task()
        assert task
        holder = self._holders.get(task)
        if holder is None:
            holder = self._holders[task] = _Holder(workspace_id, time.monotonic())
            task.add_done_callback(self._release)
        if self._take(holder, size):
            return
        granted = asyncio.get_running_loop().create_future()
        self._waiting[granted] = holder, size
        try:
            await asyncio.wait_for(granted, seconds)
        except TimeoutError:
            raise NoRoom from None
        finally:
            del self._waiting[granted]

    def _take(self, holder: _Holder, size: int) -> bool:
        workspace_id = holder.workspace_id
        if holder is not self._overdraws_process:
            over_share = self._by_workspace[workspace_id] + size > self._workspace_bytes
            if over_share and self._overdraws_workspace.setdefault(workspace_id, holder) is not holder:
                return False
            if self._total + size > self._process_bytes:
                if self._overdraws_process:
                    return False
                self._overdraws_process = holder
        holder.size += size
        self._by_workspace[workspace_id] += size
        self._total += size
        return True

    def _release(self, task: asyncio.Task[object]) -> None:
        holder = self._holders.pop(task)
        self._total -= holder.size
        self._by_workspace[holder.workspace_id] -= holder.size
        if self._overdraws_process is holder:
            self._overdraws_process = None
        if self._overdraws_workspace.get(holder.workspace_id) is holder:
            del self._overdraws_workspace[holder.workspace_id]
        for granted in sorted(self._waiting, key=self._place_in_queue):
            waiter, size = self._waiting[granted]
            if granted.done():
                continue
            if waiter is holder:
                # Another task was waiting on its behalf.
                granted.set_exception(NoRoom())
            elif self._take(waiter, size):
                granted.set_result(None)

    def _place_in_queue(self, granted: asyncio.Future[None]) -> tuple[int, float]:
        """The workspace that holds least goes first, and within it the oldest request."""
        holder, _ = self._waiting[granted]
        return self._by_workspace[holder.workspace_id], holder.since


budget = per_loop(Budget)
