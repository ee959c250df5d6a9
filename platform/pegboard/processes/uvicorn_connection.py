"""One HTTP connection on uvicorn: limits on its client, and fewer system calls for its replies."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEAD_BYTES = 64 * 1024
# A client is dropped after STRIKES sweeps in a row without progress.
SWEEP_SECONDS = 5
STRIKES = 6
PROGRESS_BYTES = 5 * 1024


class Connection(HttpToolsProtocol):
    """Uvicorn alone would collect headers without end, and wait for ever on a client that stops."""

    _head_bytes = 0
    _new_bytes = 0
    _unsent_before = 0
    _scope_before: object = None
    _strikes = 0
    _idle_sweeps = 0

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        self._new_bytes += len(data)
        HttpToolsProtocol.data_received(self, data)
        if self._head_bytes > HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"A request's headers may be at most {HEAD_BYTES // 1024} KB.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        HttpToolsProtocol.on_headers_complete(self)
        if self.cycle and self.cycle.scope is self.scope and self.scope["method"] == "POST":
            self.cycle.transport = _OneWrite(self.transport)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        HttpToolsProtocol.on_body(self, body)

    def on_response_complete(self) -> None:
        # The sweep stands in for the timer that uvicorn would set after each reply.
        if self.pipeline or self.flow.read_paused:
            HttpToolsProtocol.on_response_complete(self)

    def sweep(self) -> None:
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        idle = cycle and cycle.response_complete and not self._new_bytes and self.scope is self._scope_before
        self._idle_sweeps = self._idle_sweeps + 1 if idle else 0
        if self._idle_sweeps * SWEEP_SECONDS > self.timeout_keep_alive:
            self.transport.close()
        sending = cycle is None or cycle.scope is not self.scope or cycle.more_body
        dawdling = self.scope is self._scope_before and self._new_bytes < PROGRESS_BYTES
        not_reading = 0 < self._unsent_before <= unsent
        stalled = not_reading or (sending and dawdling and not self.flow.read_paused)
        self._strikes = self._strikes + 1 if stalled else 0
        self._new_bytes, self._unsent_before, self._scope_before = 0, unsent, self.scope
        if self._strikes >= STRIKES:
            self.transport.abort()


class _OneWrite:
    """Sends the head of a reply of known length together with its body. A stream's head goes at once."""

    __slots__ = ("_first", "_head", "_transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._first = True
        self._head = b""

    def write(self, data: bytes) -> None:
        if self._first and b"\r\ncontent-length: " in data:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""
        self._first = False

    def is_closing(self) -> bool:
        return self._transport.is_closing()

    def close(self) -> None:
        self._transport.close()
