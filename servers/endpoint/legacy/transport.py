"""The era of `initialize`: a session id, a GET stream, and requests from server to client."""

import asyncio
import contextlib
from typing import Any

from servers.access.callers import Caller
from servers.calls.endings import as_protocol_error
from servers.calls.limits.rates import limiter, retry_after
from servers.catalog.snapshots.snapshot import Snapshot
from servers.catalog.snapshots.views import URI_CHARACTERS
from servers.core import database, jsontext, limits
from servers.core.jsontext import JSON
from servers.definitions.base import PERIODS, Rate
from servers.endpoint import gate, methods
from servers.endpoint.context import Context
from servers.endpoint.envelope import Message, id_of, message_of
from servers.endpoint.http import KEEP_ALIVE, Http
from servers.endpoint.legacy import sessions
from servers.endpoint.legacy.relay import relay
from servers.endpoint.legacy.sessions import LiveSession
from servers.endpoint.listeners import Listener
from servers.endpoint.streams import streams
from servers.protocol import messages, revisions
from servers.protocol.client import Client
from servers.protocol.messages import LOG_LEVELS, ProtocolError, invalid_params, invalid_request

# Anonymous callers share one cap on sessions, so one of them must not be able to push the others' out.
ANONYMOUS_HANDSHAKES = Rate(limits.SESSIONS_PER_CALLER // 2, PERIODS["hour"])
_VERSION_HEADERS = {None, *(revision.encode() for revision in revisions.LEGACY)}


async def _session(http: Http, snapshot: Snapshot, caller: Caller, *, confirm: bool) -> LiveSession:
    session_id = http.header(b"mcp-session-id")
    if not session_id:
        message = "The Mcp-Session-Id header is missing. Send initialize first, or use revision 2026-07-28."
        raise gate.refuse(http, snapshot, "no session", invalid_request(message))
    if http.headers.get(b"mcp-protocol-version") not in _VERSION_HEADERS:
        message = f"Unsupported MCP-Protocol-Version. A session can use: {', '.join(revisions.LEGACY)}."
        raise gate.refuse(http, snapshot, "unsupported protocol revision", invalid_request(message))
    known = sessions.sessions()
    session = (None if confirm else known.cached(session_id)) or await known.load(session_id)
    if session is None or session.server_id != snapshot.id or session.owner != caller.identity:
        error = invalid_request("There is no such session. Send initialize again.", status=404)
        raise gate.refuse(http, snapshot, "unknown session", error)
    session.touch()
    return session


async def post(
    http: Http, snapshot: Snapshot, caller: Caller, message: Message, overrides: methods.Overrides
) -> None:
    if message.method == "initialize" and message.id is not None:
        return await _initialize(http, snapshot, caller, message.id, message.params)
    session = await _session(http, snapshot, caller, confirm=message.method == "ping")
    http.watch(None)
    try:
        response = await _answer(http, snapshot, caller, session, message, overrides)
    finally:
        http.stop_watching()
    return await _respond(http, response, was_request=message.id is not None and message.method is not None)


async def post_batch(
    http: Http, snapshot: Snapshot, caller: Caller, bodies: list[Any], overrides: methods.Overrides
) -> None:
    session = await _session(http, snapshot, caller, confirm=False)
    if session.client.revision != revisions.MARCH_2025:
        raise invalid_request(f"Only revision {revisions.MARCH_2025} takes an array of messages.")
    if not 0 < len(bodies) <= limits.BATCH_MESSAGES:
        raise invalid_request(f"A batch has from 1 to {limits.BATCH_MESSAGES} messages.")

    responses, room = [], limits.BATCH_REPLY_BYTES
    http.watch(None)
    try:
        for body in bodies:
            try:
                if room < 0:
                    raise invalid_request(
                        f"A batch's replies can have {limits.megabytes(limits.BATCH_REPLY_BYTES)}."
                    )
                response = await _answer(http, snapshot, caller, session, message_of(body), overrides)
            except Exception as error:
                response = messages.error_response(id_of(body), as_protocol_error(error))
            if response:
                responses.append(jsontext.Raw(jsontext.encode(response)))
                room -= len(responses[-1])
    finally:
        http.stop_watching()
    had_request = any(id_of(body) is not None and "method" in body for body in bodies)
    await _respond(http, responses, was_request=had_request)


async def _respond(http: Http, response: Any, *, was_request: bool) -> None:
    if not response and was_request:
        # A cancelled request gets no response, but a request's POST must get a body.
        await http.stream(KEEP_ALIVE)
    await http.respond(200 if response else 202, response or None)


async def _answer(
    http: Http,
    snapshot: Snapshot,
    caller: Caller,
    session: LiveSession,
    message: Message,
    overrides: methods.Overrides,
) -> JSON | None:
    request_id, method, params, meta = message.id, message.method, message.params, message.meta
    calls = relay()
    if method is None:
        await calls.answer(session.id, request_id, params)
        return None
    if request_id is None:
        if method == "notifications/cancelled":
            await calls.cancel(session.id, params.get("requestId"))
        return None
    handler = HANDLERS.get(method)
    if handler is None:
        raise ProtocolError(messages.METHOD_NOT_FOUND, f"Method not found: {method[:100]}")
    if overrides:
        handler = overrides.get(method, handler)
    context = Context(
        http, snapshot, caller, session.client, request_id, method, params, meta, session.log_level, session
    )
    task = asyncio.current_task()
    assert task
    calls.running[session.id, request_id] = task
    try:
        return messages.response(request_id, await handler(context))
    except asyncio.CancelledError:
        if task not in calls.cancelled:
            raise
        task.uncancel()
        return None
    finally:
        calls.running.pop((session.id, request_id), None)
        calls.cancelled.discard(task)


async def _initialize(
    http: Http, snapshot: Snapshot, caller: Caller, request_id: messages.RequestId, params: JSON
) -> None:
    asked, capabilities = params.get("protocolVersion"), params.get("capabilities", {})
    if not isinstance(asked, str) or not isinstance(capabilities, dict):
        error = invalid_params("initialize needs a protocolVersion and capabilities.")
        raise gate.refuse(http, snapshot, "malformed initialize", error)
    if caller.type == "anonymous" and (
        lease := await limiter().take(f"handshakes {caller.id}", ANONYMOUS_HANDSHAKES)
    ):
        error = messages.too_many("Too many sessions were started from this address.", retry_after(lease))
        raise gate.refuse(http, snapshot, "too many sessions", error)
    revision = asked if asked in revisions.LEGACY else revisions.LEGACY[0]
    client = Client.declared(revision, params.get("clientInfo"), capabilities)
    context = Context(http, snapshot, caller, client, request_id, "initialize", params, {})
    view = await context.current_view()
    session_id = await sessions.create(snapshot.id, caller.identity, client, view.digests)
    said, info = methods.introduction(context)
    result = {"protocolVersion": revision, "serverInfo": info} | said
    await http.respond(200, messages.response(request_id, result), {"mcp-session-id": session_id})


async def get(http: Http, snapshot: Snapshot, caller: Caller) -> None:
    if not http.takes_streams:
        raise invalid_request(
            "A GET here opens an event stream, so it must accept text/event-stream.", status=406
        )
    session = await _session(http, snapshot, caller, confirm=True)
    lists, resources = dict(session.seen), dict(session.subscriptions)
    listener = Listener(http, caller, session.client, lists, resources, session=session)
    try:
        await streams().serve(snapshot, listener, KEEP_ALIVE)
    finally:
        with contextlib.suppress(database.Unavailable):
            await session.change("stream = ''", listener.name, only_if="stream = %s")


async def delete(http: Http, snapshot: Snapshot, caller: Caller) -> None:
    await (await _session(http, snapshot, caller, confirm=True)).delete()
    await http.respond(200)


async def _ping(context: Context) -> JSON:
    return {}


async def _set_level(context: Context) -> JSON:
    assert context.session
    if context.params.get("level") not in LOG_LEVELS:
        raise invalid_params(f"The log levels are: {', '.join(LOG_LEVELS)}.")
    await context.session.change("log_level = %s", context.params["level"])
    return {}


def _uri(context: Context) -> str:
    uri = context.text("uri")
    if len(uri) > URI_CHARACTERS or "\0" in uri:
        raise invalid_params("That is not a URI.")
    return uri


async def _subscribe(context: Context) -> JSON:
    assert context.session
    uri = _uri(context)
    version = (await context.current_view()).resource_version(uri)
    if not await context.session.subscribe(uri, version):
        raise invalid_params(
            f"A session can subscribe to at most {limits.SUBSCRIPTIONS:,} resources, in 100 KB."
        )
    return {}


async def _unsubscribe(context: Context) -> JSON:
    assert context.session
    await context.session.unsubscribe(_uri(context))
    return {}


HANDLERS: dict[str, methods.Handler] = methods.SHARED | {
    "ping": _ping,
    "logging/setLevel": _set_level,
    "resources/subscribe": _subscribe,
    "resources/unsubscribe": _unsubscribe,
}
