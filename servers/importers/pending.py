"""Keeps a file for the steps of an import in the dashboard."""

from typing import Any

import msgspec
from cryptography.fernet import InvalidToken
from yarl import URL

from servers.accounts.actors import Actor
from servers.accounts.lookups import require
from servers.accounts.models import Role
from servers.catalog.lookups import one
from servers.catalog.models import Server
from servers.core import crypto, limits
from servers.core.errors import Invalid, NotFound
from servers.definitions.urls import url_problem
from servers.importers.models import PendingImport, State
from servers.importers.openapi.reading import Api

READ_JOB = "importers.read_next"
KEPT_PER_SERVER = 10

_GONE = "This import has finished or expired. Start it again."


def _keep(actor: Actor, server: Server, **fields: Any) -> PendingImport:
    require(actor, server.workspace, Role.EDITOR)
    oldest = server.pending_imports.order_by("-id").values("pk")[KEPT_PER_SERVER - 1 :]
    PendingImport.objects.filter(pk__in=oldest).delete()
    return server.pending_imports.create(**fields)


def get_pending(server: Server, kind: str, import_id: int) -> PendingImport:
    """With its file, since another request may finish the import before a second query."""
    return one(server.pending_imports.all(), _GONE, kind=kind, pk=import_id)


def get_progress(server: Server, import_id: int) -> PendingImport:
    """An OpenAPI import without its file, which may be large."""
    return one(server.pending_imports.defer("data"), _GONE, kind="openapi", pk=import_id)


def start_upload(actor: Actor, server: Server, name: str, data: bytes) -> PendingImport:
    if len(data) > limits.OPENAPI_BYTES:
        size = limits.megabytes(limits.OPENAPI_BYTES)
        raise Invalid.at("file", message=f"An OpenAPI file can have at most {size}.")
    return queue(_keep(actor, server, kind="openapi", source=name, data=data))


def start_download(actor: Actor, server: Server, url: str) -> PendingImport:
    if problem := url_problem(url):
        raise Invalid.at("url", message=problem)
    return queue(_keep(actor, server, kind="openapi", source=str(URL(url).with_query(None)), url=url))


def queue(pending: PendingImport) -> PendingImport:
    fresh = {"state": State.WAITING, "attempts": 0, "error": "", "blocked_host": ""}
    PendingImport.objects.filter(pk=pending.pk).update(**fresh)
    wake_a_worker()
    return pending


def wake_a_worker() -> None:
    from celery import current_app

    current_app.send_task(READ_JOB)


def api_of(pending: PendingImport) -> Api:
    return msgspec.json.decode(pending.data, type=Api)


def keep_manifest(actor: Actor, server: Server, name: str, data: bytes) -> PendingImport:
    sealed = crypto.cipher("manifests").encrypt(data)
    return _keep(actor, server, kind="manifest", source=name, data=sealed, state=State.READY)


def manifest_of(pending: PendingImport) -> bytes:
    try:
        return crypto.cipher("manifests").decrypt(bytes(pending.data))
    except InvalidToken:
        raise NotFound(_GONE) from None
