"""A workspace's storage: what counts, what happens at the limit, and purging."""

import asyncio
import base64
import random
from datetime import timedelta

import pytest
from django.db.models import Sum
from django.db.models.functions import Length
from django.test import Client, override_settings
from django.utils import timezone

from servers.accounts.actors import Actor
from servers.backends.mcp.models import Mirror
from servers.calls.budget.models import KeptResult
from servers.calls.limits.storage import purging, usage
from servers.calls.limits.storage.models import Part, Usage
from servers.calls.models import Approval
from servers.catalog import contents
from servers.catalog.items import delete_items, restore_item
from servers.core.errors import Forbidden, Invalid
from servers.core.limits import KB, MB, STORAGE_BYTES_PER_WORKSPACE
from servers.dashboard.shared.links import url_for
from servers.endpoint.models import Subscription
from tests.fixtures.sites import Site
from tests.support.wire import MODERN, TASKS, eventually, text_of


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def measured(site):
    usage.measure(site.workspace.servers.all())
    return usage.parts_of(site.workspace)


def fill(site, part=Part.LOG, size=STORAGE_BYTES_PER_WORKSPACE):
    """As if that much had been stored yesterday."""
    day = (timezone.now() - timedelta(days=1)).date()
    Usage.objects.create(server_id=site.server.pk, part=part, day=day, size=size)


def page_for(user, name, site):
    client = Client()
    client.force_login(user)
    return client.get(url_for(name, site.workspace)).text


@override_settings(WORKSPACE_STORAGE_LIMIT=MB)
def test_an_upload_past_the_limit_is_refused_until_an_owner_purges(site):
    first = site.resource("docs://first", data=noise(600 * KB))
    with pytest.raises(Invalid, match="storage limit of 1 MB"):
        site.resource("docs://second", data=noise(600 * KB, 1))
    Site().resource("docs://neighbours", data=noise(600 * KB, 1))

    delete_items(site.actor, site.server, [first])
    with pytest.raises(Forbidden):
        purging.purge(Actor.for_user(site.member("editor")), site.workspace, earlier_versions=False)
    assert purging.purge(site.actor, site.workspace, earlier_versions=False) == 600 * KB
    site.resource("docs://second", data=noise(600 * KB, 1))
    with pytest.raises(Invalid, match="does not hold that content"):
        restore_item(site.actor, site.server, first)


def test_purging_spares_what_is_in_use_or_awaited(site):
    shared, earlier, current, gone, awaited = (noise(size) for size in (1, 20, 300, 4000, 50_000))
    site.resource("docs://kept", data=shared)
    site.resource("docs://edited", data=earlier)
    site.resource("docs://edited", data=current)
    for uri, data in ("docs://copy", shared), ("docs://gone", gone):
        delete_items(site.actor, site.server, [site.resource(uri, data=data)])
    contents.store(site.actor, site.server, awaited, None)

    assert purging.purge(site.actor, site.workspace, earlier_versions=False) == len(gone)
    assert purging.purge(site.actor, site.workspace, earlier_versions=True) == len(earlier)
    assert {bytes(one.data) for one in site.server.contents.all()} == {shared, current, awaited}


async def test_everything_that_calls_store_counts_at_about_its_size(site, backend, connect, modern):
    text = base64.b64encode(noise(300 * KB)).decode()
    site.configure(result_tool=True)
    site.tool("cut", webhook=backend.webhook(lambda _: text))
    site.tool("task", background="required", max_text="none", webhook=backend.webhook(lambda _: text))
    client = await connect(MODERN, TASKS)

    await modern.call("cut")
    assert 0.9 < measured(site)[Part.WAITING] / len(text) < 1.2

    task = await client.call("task")

    async def is_done():
        return (await client.result("tasks/get", taskId=task["taskId"]))["status"] == "completed"

    await eventually(is_done)
    assert 1.9 < measured(site)[Part.WAITING] / len(text) < 3.4
    await eventually(lambda: usage.parts_of(site.workspace)[Part.LOG] > 100 * KB)


async def test_at_the_limit_calls_go_on_without_payloads_and_nothing_is_kept(site, backend, modern, logged):
    site.configure(result_tool=True, max_text=1000, rate_limit="none")
    site.tool("t", webhook=backend.webhook(lambda _: "word " * 1000))
    await modern.call("t", {"a": 1})
    fill(site)

    async def newest_arguments_are(expected):
        assert text_of(await modern.call("t", {"a": 1})).startswith("word")
        return logged()[0]["arguments"] == expected

    await eventually(lambda: newest_arguments_are("[not logged: the workspace is at its storage limit]"))
    kept = KeptResult.objects.filter(server=site.server).count()
    assert "pegboard://results" not in text_of(await modern.call("t"))
    assert KeptResult.objects.filter(server=site.server).count() == kept
    assert (logged()[0]["outcome"], logged()[-1]["arguments"]) == ("ok", {"a": 1})

    Usage.objects.filter(server_id=site.server.pk, size=STORAGE_BYTES_PER_WORKSPACE).delete()
    await eventually(lambda: newest_arguments_are({"a": 1}))


async def test_tasks_and_approvals_cannot_go_on_filling_a_full_workspace(site, backend, connect, logged):
    site.configure(rate_limit="none")
    site.tool("plain", webhook={"url": backend.url})
    site.tool("task", background="required", webhook={"url": backend.url})
    site.tool("approved", approval=True, webhook={"url": backend.url})
    client = await connect(MODERN, TASKS)
    fill(site, Part.WAITING)

    async def is_known_to_be_full():
        await client.call("plain")
        return "not logged" in logged()[0]["arguments"]

    await eventually(is_known_to_be_full)
    for name in ("task", "approved"):
        assert "did not run: it would have to be stored" in text_of(await client.call(name))
    assert not Approval.objects.filter(server=site.server).exists()


async def test_subscribing_writes_only_the_new_subscription(site, legacy):
    await asyncio.gather(*(legacy.result("resources/subscribe", uri=f"docs://{n % 50}") for n in range(60)))
    await legacy.result("resources/unsubscribe", uri="docs://0")
    assert Subscription.objects.filter(session=legacy.session).count() == 49
    assert 49 * 100 < measured(site)[Part.CLIENTS] < 49 * 300
    await legacy.send(method="DELETE")
    assert not Subscription.objects.filter(session=legacy.session).exists()


def test_owners_are_told_before_the_limit_and_at_it(site):
    assert "Make room</a>" not in page_for(site.owner, "workspace", site)
    fill(site, size=STORAGE_BYTES_PER_WORKSPACE * 0.9)
    assert "stores 45 GB, and its limit is 50 GB" in page_for(site.owner, "workspace", site)
    assert "Make room</a>" not in page_for(site.member("editor"), "workspace", site)
    fill(site, Part.WAITING, STORAGE_BYTES_PER_WORKSPACE * 0.1)
    page = page_for(site.owner, "storage", site)
    assert "is at its storage limit" in page and "50 GB of 50 GB" in page


def test_an_owner_purges_from_the_page(site, owner_page):
    delete_items(site.actor, site.server, [site.resource("docs://gone", data=noise(3 * MB))])
    site.resource("docs://edited", data=noise(MB))
    site.resource("docs://edited", data=noise(KB))
    owner_page.goto(url_for("storage", site.workspace))
    owner_page.get_by_role("button", name="Purge deleted").click()
    owner_page.get_by_role("dialog").get_by_role("button", name="Purge").click()
    owner_page.get_by_text("Erased 3 MB.").wait_for()
    assert site.server.contents.count() == 2


async def test_a_task_that_awaits_approval_counts_at_once_as_what_it_takes(site, backend, connect):
    site.tool("t", approval=True, webhook={"url": backend.url})
    client = await connect(MODERN, TASKS)
    # One is stored as it is, and the other compressed.
    for text in base64.b64encode(noise(40 * KB)).decode(), "a" * MB:
        await client.call("t", {"text": text})
    stored = site.server.tasks.aggregate(size=Sum(Length("call")))["size"]
    stored += Approval.objects.filter(server=site.server).aggregate(size=Sum(Length("arguments")))["size"]
    await eventually(lambda: usage.parts_of(site.workspace)[Part.WAITING] >= stored)
    assert usage.parts_of(site.workspace)[Part.WAITING] / measured(site)[Part.WAITING] == pytest.approx(
        1, 0.05
    )


def test_a_mirrors_catalogue_counts(site):
    site.connection("shop", base_url="https://shop.example/mcp")
    before = measured(site)[Part.HISTORY]
    catalogue = {"tools": [{"description": base64.b64encode(noise(300 * KB)).decode()}]}
    Mirror.objects.create(connection=site.server.connections.get(), catalogue=catalogue)
    assert 400 * KB < measured(site)[Part.HISTORY] - before < 410 * KB
