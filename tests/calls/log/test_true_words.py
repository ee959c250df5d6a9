"""The log and the list of tasks say what happened, and find what they show."""

import asyncio
from html import unescape

import pytest
from aiohttp import web
from playwright.sync_api import expect

from servers.accounts.models import AuditEvent
from servers.calls.log import queries
from servers.catalog.items import set_enabled
from servers.dashboard.shared.links import url_for
from tests.calls.log.logged import DAY, Reader, row, write
from tests.calls.log.test_walks import TASKS, call, open_last_call, shop
from tests.dashboard.inspection import faults_of
from tests.support.wire import eventually

__all__ = ["call", "shop"]


@pytest.fixture
def owner(site):
    return Reader(site)


@pytest.mark.parametrize(
    "copied", ['"id": "INV-42"', 'id": "INV-42",', '{   "id": "INV-42",   "tags": [     "a, b"   ] }', "a, b"]
)
def test_text_copied_from_a_calls_page_is_found(site, owner, copied):
    wanted, _ = write(
        row(site, arguments='{"id":"INV-42","tags":["a, b"]}'), row(site, arguments='{"id":"INV-43"}')
    )
    assert owner.ids(q=copied) == [wanted.id]


def test_the_link_for_a_caller_or_a_client_finds_that_one_alone(site, owner):
    wanted, other = write(
        row(site, caller_name="ci", client_name="code"),
        row(site, DAY, caller_name="ci-readonly", client_name="codex"),
    )
    page = owner.get("call", call_id=wanted.id).text
    for name in ("caller", "client"):
        value = unescape(page.partition(f"?{name}=")[2].partition('">')[0])
        found = owner.client.get(f"{url_for('log', site.server)}?{name}={value}").context["page"].calls
        assert [each.id for each in found] == [wanted.id]
    assert owner.ids(caller="CI") == [wanted.id, other.id]


@pytest.mark.parametrize("moment", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"])
@pytest.mark.parametrize("name", ["since", "until"])
def test_a_time_at_the_end_of_the_calendar_gets_a_message(site, owner, name, moment):
    assert "outside the calendar" in owner.get("log", {name: moment}).text


def test_the_days_of_a_period_are_those_of_the_overview(site, owner):
    write(*(row(site, DAY * hours / 24) for hours in range(28 * 24 + 12, 30 * 24 + 12)))
    owner.client.cookies["zone"] = "Asia/Tokyo"
    assert len(owner.ids(period="30d")) == owner.get("overview", {"period": "30d"}).context["total"].calls


async def test_an_unknown_resource_under_a_mask_does_not_blame_another_setting(site, owner, modern):
    site.configure(log={"mask": ["card"]})
    await modern.request("resources/read", uri="cards://CANARY")
    page = (await asyncio.to_thread(owner.get, "call", call_id=queries.calls_of(site.server).get().id)).text
    assert "The URI was not matched to a template" in page
    assert "log no payloads" not in page and "CANARY" not in page


def test_going_back_shows_the_filters_of_the_rows(owner_page, site):
    write(row(site))
    owner_page.goto(url_for("log", site.server))
    with owner_page.expect_navigation():
        owner_page.get_by_label("Outcome").select_option("errors")
    owner_page.go_back()
    expect(owner_page.locator("#calls .call")).to_have_count(1)
    expect(owner_page.get_by_label("Outcome")).to_have_value("", timeout=3000)


@pytest.mark.parametrize(
    ("handler", "timeout", "cause"),
    [
        (lambda _: asyncio.Event().wait(), 0.2, "timed out"),
        (lambda _: web.Response(status=500), 60, "HTTP 500"),
    ],
)
async def test_a_task_that_went_wrong_shows_its_outcome_and_cause(
    site, owner, backend, connect, handler, timeout, cause
):
    site.tool("export", background="required", timeout=timeout, webhook=backend.webhook(handler))
    await (await connect(capabilities=TASKS)).call("export", {})
    await eventually(queries.calls_of(site.server).filter(outcome__in=["failed", "error"]).exists)
    await eventually(site.server.tasks.exclude(state="working").exists)
    rows = (await asyncio.to_thread(owner.get, "tasks")).text.partition("<table")[2]
    assert "status bad" in rows and cause in rows
    assert "Completed" not in rows and "status ok" not in rows


async def test_a_cancelled_task_shows_its_request_and_who_cancelled_it(site, owner, backend, connect):
    url = backend.on(lambda _: asyncio.Event().wait(), "/never")
    site.tool("export", background="required", webhook={"url": url})
    await (await connect(capabilities=TASKS)).call("export", {})
    await eventually(lambda: backend.received)
    task = site.server.tasks.get()
    for _ in range(2):
        await asyncio.to_thread(owner.post, "task_cancel", task_id=task.pk)
    await eventually(queries.calls_of(site.server).filter(outcome="cancelled").exists)
    page = (await asyncio.to_thread(owner.get, "call", call_id=task.log_id)).text
    assert f"Cancelled by {site.owner.email}." in page and "/never" in page
    audited = AuditEvent.objects.get(workspace=site.workspace, action="cancelled task")
    assert (audited.actor, audited.target) == (site.owner.email, "export")


async def test_refused_calls_are_filed_under_their_tool(site, shop, modern):
    tool = site.tool("lookup", webhook={"url": shop.url})
    disabled = set_enabled(site.actor, site.server, site.tool("paused"), False)
    await modern.request("tools/call", name="paused")
    site.configure(rate_limit="1/day")
    await modern.names()
    for _ in range(3):
        await modern.request("tools/call", name="lookup")
    filed = set(queries.calls_of(site.server).exclude(outcome="ok").values_list("item_id", "cause"))
    assert filed == {(disabled.pk, "disabled tool"), (tool.pk, "rate limit")}


def test_a_replay_shows_its_question_and_takes_the_answer(owner_page, site, shop, call):
    question = {"message": "How much?", "fields": {"amount": {"type": "integer"}}, "required": ["amount"]}
    site.tool("refund", ask_first={"sum": question}, webhook={"url": shop.url})
    call("refund", {}, {"elicitation": {}})
    page = owner_page
    open_last_call(page, site)
    expect(page.get_by_text("How much?", exact=True)).to_be_visible(timeout=3000)
    page.get_by_role("button", name="Replay").click()
    page.get_by_role("dialog").get_by_role("button", name="Replay").click()
    page.get_by_role("group", name="How much?").get_by_label("amount").fill("12")
    assert faults_of(page) == []
    page.get_by_role("button", name="Answer").click()
    expect(page.locator(".page-header .badge").first).to_have_text("OK")
    [sent] = shop.received
    assert "'amount': 12" in str(sent)
