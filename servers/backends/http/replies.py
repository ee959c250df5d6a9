"""Reads a plain HTTP reply as the result of a tool, resource or prompt.

The stages are: bytes to text or media, scrubbing, judging, trimming. Fitting comes later, for any backend.
"""

import base64
import codecs
import contextlib
import re
from http import HTTPStatus
from typing import Any

from servers.backends.http import judging
from servers.calls.budget import sizes
from servers.calls.call import Invocation, Stopped
from servers.calls.limits.turns import LARGE_BYTES, in_turn
from servers.calls.models import Outcome
from servers.calls.results import block_for, cut, from_text, holding, resource_not_found
from servers.calls.selecting import select_from
from servers.core import jsontext
from servers.core.decoding import decode_text
from servers.core.jsontext import JSON
from servers.definitions import media, trimming
from servers.definitions.items import ItemDefinition, Tool
from servers.protocol.messages import text_block
from servers.upstream.messages import Reply
from servers.upstream.scrubbing import Scrubber

ERROR_BODY_CHARACTERS = 10_000
GRAPHQL_ERROR_CHARACTERS = 1_000

_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}
_JSON_IN_UTF8 = ("application/json", "application/json; charset=utf-8")
# Labels that servers put on any download.
_VAGUE_TYPES = frozenset(
    {
        "",
        "application/octet-stream",
        "binary/octet-stream",
        "application/download",
        "application/vnd.ms-excel",
    }
)
_BINARY = re.compile(rb"\A%PDF-|[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]").search
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _is_text(reply: Reply, declared_type: str | None) -> bool:
    media_type, body = reply.media_type, reply.body
    if media_type == "application/json" or not body or media.is_text(media_type):
        return True
    if reply.ok and (media_type not in _VAGUE_TYPES or (declared_type and not media.is_text(declared_type))):
        return False
    return body.startswith(_BYTE_ORDER_MARKS) or not (_BINARY(body) or body.startswith(b"\xff\xd8\xff"))


def prepare(reply: Reply, scrubber: Scrubber, declared_type: str | None) -> None:
    """Put a body that is text into UTF-8, and then scrub the reply. `declared_type` is a resource's own."""
    if reply.content_type in _JSON_IN_UTF8 and reply.body.isascii():
        # Most replies, which are passed on as they came.
        reply.decoded = reply.body.decode()
    elif _is_text(reply, declared_type):
        reply.decoded = decode_text(reply.body, reply.content_type).text
        if not (reply.body.isascii() and len(reply.body) == len(reply.decoded)):
            reply.body = reply.decoded.encode(errors="replace")
    if scrubber.is_needed:
        scrubbed = scrubber.data(reply.body, strict=not reply.ok)
        if scrubbed is not reply.body and reply.decoded is not None:
            reply.decoded = scrubbed.decode(errors="replace")
        reply.body = scrubbed
        reply.content_type = scrubber.text(reply.content_type)
        reply.headers = scrubber.headers(reply.headers)
        reply.result_at = reply.result_at and scrubber.text(reply.result_at)


def _refusal(call: Invocation, reply: Reply) -> Stopped:
    cause = f"HTTP {reply.status}"
    if call.kind == "resource" and reply.status in (404, 410):
        return resource_not_found(call, Outcome.NOT_FOUND, cause)
    message = f"The backend answered {cause}{_PHRASES.get(reply.status, '')}."
    if 300 <= reply.status < 400:
        message += " A redirect is followed only a few times, and within the same origin."
    if body := (reply.decoded or "").strip():
        message += f"\n{cut(body, ERROR_BODY_CHARACTERS)}"
    return Stopped(Outcome.ERROR, cause, message)


async def read(call: Invocation, reply: Reply, item: ItemDefinition, mime_type: str | None) -> JSON:
    """For a prepared reply. `mime_type` is what a resource declares, which wins. Raises Stopped."""
    if not reply.ok:
        if reply.result_at and call.kind == "tool":
            taken = f"The request was taken (HTTP {reply.status}). Its result is at {reply.result_at}"
            return {"content": [text_block(f"{taken} and could not be fetched.")]}
        raise _refusal(call, reply)
    text, media_type = reply.decoded, reply.media_type
    workspace_id, size = call.snapshot.workspace_id, len(reply.body)
    if text is None:
        mime_type = mime_type or media_type or "application/octet-stream"
        return await in_turn(workspace_id, size, _from_bytes, call, reply.body, mime_type)
    if call.kind == "tool" and (not text or text.isspace()):
        verb = "Accepted" if reply.status == 202 else "Done"
        return {"content": [text_block(f"{verb} (HTTP {reply.status}, no content).")]}

    if item.error_when is None:
        verdict = judging.FINE
        if size >= LARGE_BYTES or judging.may_report_errors(reply.body):
            verdict = await in_turn(workspace_id, size, judging.by_the_usual_rule, reply.body)
    elif item.error_when == "none":
        verdict = judging.FINE
    else:
        verdict = await judging.by_condition(call, item.error_when, reply.body)
    if verdict is not judging.FINE:
        _act_on(call, reply, verdict)

    data = reply.body
    is_json = media_type == "application/json" or media.is_json(media_type)
    if media_type in _VAGUE_TYPES:
        is_json, media_type = text.lstrip()[:1] in ("{", "["), "text/plain"
    if item.select:
        with contextlib.suppress(ValueError):
            value = await _trimmed(call, item.select, data)
            data, is_json = jsontext.encode(value), True
            text = value if isinstance(value, str) else data.decode()

    result = from_text(call, text, mime_type or media_type)
    if is_json and isinstance(item, Tool) and sizes.keeps_structured_content(call, item, len(text)):
        if len(data) < LARGE_BYTES:
            structured = _structured(data)
        else:
            structured = await in_turn(workspace_id, len(data), _structured, data)
        if structured is not None:
            result["structuredContent"] = structured
    return result


def _structured(data: bytes) -> Any:
    try:
        return jsontext.relay(data)
    except ValueError:
        return None


def _from_bytes(call: Invocation, body: bytes, mime_type: str) -> JSON:
    blob = base64.b64encode(body).decode()
    if call.kind == "resource":
        return {"contents": [{"uri": call.name, "mimeType": mime_type, "blob": blob}]}
    return holding(call, block_for(f"pegboard://calls/{call.id}", mime_type, blob))


def _act_on(call: Invocation, reply: Reply, verdict: judging.Verdict) -> None:
    if verdict.failed:
        said = call.scrubber.text(cut(reply.decoded or "", ERROR_BODY_CHARACTERS), strict=True)
        message = f"The backend answered HTTP {reply.status}, but reported an error.\n{said}"
        raise Stopped(Outcome.ERROR, "error in reply", message)
    if verdict.errors_beside_data:
        errors = call.scrubber.text(verdict.errors_beside_data, strict=True)
        call.notes.append(f"The backend also reported errors: {cut(errors, GRAPHQL_ERROR_CHARACTERS)}")


async def _trimmed(call: Invocation, select: str, data: bytes) -> Any:
    """Raises ValueError if the reply is not JSON."""
    try:
        value = await select_from(call, select, data)
    except trimming.CannotTrim as error:
        message = f"The backend succeeded, but its reply could not be trimmed: {error}."
        raise Stopped(Outcome.FAILED, "trimming failed", message) from None
    fields = value.values() if isinstance(value, dict) and value else [value]
    if all(field is None for field in fields):
        call.notes.append("The backend answered, but this tool's selection of fields found nothing in it.")
    return value
