"""Bounds what Django spools: it writes a whole body to a temporary file before it asks who sent it."""

import asyncio
import io
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from typing import Any, NamedTuple

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.auth import get_user
from django.core.handlers.asgi import ASGIRequest
from django.db import OperationalError
from django.urls import Resolver404, resolve

from pegboard.answers import RETRY_SOON, Receive, Scope, Send, answer
from servers import limits
from servers.api import refusals
from servers.api.urls import ApiToken
from servers.importers.manifest.reading import MANIFEST_BYTES

UPLOAD_ROUTES = {
    "api:apply_manifest",
    "api:upload",
    "import_manifest",
    "import_openapi",
    "new_resource",
    "resource",
    "test_resource",
    "upload_resources",
}
# So much of each body is not counted, which lets people sign in and save forms however full the spool is.
# It is all that a stranger may send.
FREE_BYTES = 64 * limits.KB
TOTAL_BYTES = 2 * MANIFEST_BYTES
# No one sender can keep the others from uploading.
SENDER_BYTES = TOTAL_BYTES * 3 // 4
LINGER_SECONDS = 1


class Refusal(NamedTuple):
    status: int
    reason: str
    headers: tuple[tuple[bytes, bytes], ...] = ()


_FULL = Refusal(503, "Too many large requests are arriving at once. Try again shortly.", (RETRY_SOON,))
_NO_DATABASE = Refusal(503, refusals.NO_DATABASE, (RETRY_SOON,))
_NO_TOKEN = Refusal(401, refusals.NO_TOKEN, ((b"www-authenticate", b"Bearer"),))
_SIGNED_OUT = Refusal(
    413, f"Sign in, and try again. Until then, a request may be at most {FREE_BYTES // limits.KB} KB."
)


class Spool:
    """Counts bytes as they arrive, so that declaring a large body takes no room from anyone."""

    def __init__(self, django: Callable[..., Awaitable[None]]) -> None:
        self._django = django
        self._held: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = _Body(scope, receive, self._held)
        declared = dict(scope["headers"]).get(b"content-length", b"")
        try:
            if declared.isdigit():
                await body.admit(int(declared))
            if not body.refusal:
                await self._django(scope, body.receive, send)
        finally:
            body.release()
        if body.refusal:
            await _refuse(scope, _lingering(receive, send), body.refusal)


class _Body:
    def __init__(self, scope: Scope, receive: Receive, held: Counter[str]) -> None:
        self._scope, self._receive, self._all_held = scope, receive, held
        self._sender = ""
        self._received = self._held = 0
        self.refusal: Refusal | None = None

    async def admit(self, size: int) -> None:
        """Sets `refusal` if this request may not be so large."""
        if size <= FREE_BYTES:
            return
        if size > self._limit:
            self.refusal = Refusal(413, too_large(self._limit))
        elif not self._sender:
            try:
                self._sender = await _sender(self._scope)
            except OperationalError:
                self.refusal = _NO_DATABASE
            else:
                self.refusal = None if self._sender else _NO_TOKEN if _is_api(self._scope) else _SIGNED_OUT

    async def receive(self) -> Any:
        message = await self._receive()
        self._received += len(message.get("body", b""))
        await self.admit(self._received)
        if not self.refusal and (more := self._received - FREE_BYTES - self._held) > 0:
            self._held += more
            self._all_held[self._sender] += more
            if self._all_held[self._sender] > SENDER_BYTES or self._all_held.total() > TOTAL_BYTES:
                self.refusal = _FULL
        return {"type": "http.disconnect"} if self.refusal else message

    def release(self) -> None:
        if self._held:
            self._all_held -= Counter({self._sender: self._held})

    @cached_property
    def _limit(self) -> int:
        return MANIFEST_BYTES if _is_upload(self._scope) else settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def too_large(limit: int) -> str:
    return (
        f"The body is too large: this request may be at most {limits.megabytes(limit)}. "
        f"Send large content as uploads, of at most {limits.megabytes(limits.UPLOAD_BYTES)} each."
    )


@partial(database_sync_to_async, thread_sensitive=False)
def _sender(scope: Scope) -> str:
    """The person, or the token's workspace, by the headers alone. Empty for a stranger."""
    request = ASGIRequest(scope, io.BytesIO())
    if _is_api(scope):
        actor = ApiToken()(request)
        return f"workspace {actor.workspace_id}" if actor else ""
    sessions = import_module(settings.SESSION_ENGINE)
    request.session = sessions.SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    user = get_user(request)
    return f"user {user.pk}" if user.is_authenticated else ""


def _is_api(scope: Scope) -> bool:
    return bool(scope["path"].startswith("/api/"))


def _is_upload(scope: Scope) -> bool:
    try:
        return scope["method"] in ("POST", "PUT") and resolve(scope["path"]).view_name in UPLOAD_ROUTES
    except Resolver404:
        return False


def _lingering(receive: Receive, send: Send) -> Send:
    """Closing on a client that is still sending resets the connection before it has read the reason."""

    async def send_and_linger(message: Any) -> None:
        if message["type"] != "http.response.body":
            await send(message)
            return
        await send(message | {"more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})

    return send_and_linger


async def _refuse(scope: Scope, send: Send, refusal: Refusal) -> None:
    status, reason, more_headers = refusal
    headers = [(b"connection", b"close"), *more_headers]
    if _is_api(scope):
        await answer(send, status, json.dumps({"error": reason}), *headers, content_type=b"application/json")
    else:
        await answer(send, status, reason, *headers)
