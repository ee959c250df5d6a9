"""The rows of `presence` have no foreign keys, and still never outlast their server."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from django.db import connection, transaction

from servers.access.authentication import anonymous
from servers.access.deletion import delete_workspace
from servers.catalog.servers import delete_server
from servers.catalog.snapshots.cache import snapshots
from servers.catalog.snapshots.snapshot import Address
from servers.endpoint.models import Presence, Refusal, Visit
from servers.endpoint.presence import Recorder
from servers.protocol.client import Client
from tests.fixtures.sites import Site
from tests.support.wire import MODERN


@asynccontextmanager
async def uncommitted(change):
    """Makes the change in another thread's transaction, which commits when the block ends."""
    made, may_commit = threading.Event(), threading.Event()

    def run():
        try:
            with transaction.atomic():
                change()
                made.set()
                may_commit.wait(10)
        finally:
            made.set()
            connection.close()

    running = asyncio.create_task(asyncio.to_thread(run))
    await asyncio.to_thread(made.wait)
    try:
        yield
    finally:
        may_commit.set()
        await running


async def snapshot_of(site):
    return await snapshots().confirmed(Address(site.workspace.slug, site.server.slug))


async def write_each_kind(*servers):
    recorder = Recorder()
    for snapshot in servers:
        recorder.listening(snapshot.id, [])
        recorder.seen(snapshot, anonymous("127.0.0.1"), Client(MODERN))
        recorder.refused(snapshot.id, "bad key or token", "127.0.0.1", "curl")
    await asyncio.wait_for(recorder.write(), 5)


def kinds_stored(snapshot):
    models = (Presence, Visit, Refusal)
    return {model for model in models if model.objects.filter(server_id=snapshot.id).exists()}


@pytest.mark.parametrize(
    "delete",
    [
        lambda site: delete_server(site.actor, site.server),
        lambda site: delete_workspace(site.actor, site.workspace),
    ],
    ids=["server", "workspace"],
)
async def test_nothing_is_written_during_or_after_a_deletion(site, delete):
    deleted, neighbour = await snapshot_of(site), await snapshot_of(Site())
    async with uncommitted(lambda: delete(site)):
        await write_each_kind(deleted, neighbour)
    assert kinds_stored(deleted) == set()
    assert kinds_stored(neighbour) == {Presence, Visit, Refusal}
    await write_each_kind(deleted)
    assert kinds_stored(deleted) == set()


async def test_an_edit_neither_holds_up_nor_loses_a_write(site):
    snapshot = await snapshot_of(site)
    async with uncommitted(lambda: site.configure(title="Edited")):
        await write_each_kind(snapshot)
        assert kinds_stored(snapshot) == {Presence, Visit, Refusal}
