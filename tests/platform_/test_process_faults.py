"""Processes and connections of a running instance are killed, stopped and cut, under load."""

import asyncio
import secrets
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.platform_.traffic import Reply, Stream, Traffic
from tests.platform_.upstream import LOOPBACK, Tenant, logged_marks
from tests.support import home
from tests.support.instance import Instance, get, is_alive, wait_for
from tests.support.wire import LEGACY, TASKS, Wire

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pegboard():
    with Instance("--workers", "2", env=LOOPBACK) as started:
        yield started


@pytest.fixture
def tenant(pegboard, upstream):
    return Tenant(pegboard, upstream, f"w{secrets.token_hex(4)}")


def all_are_logged(pegboard, traffic):
    return set(traffic.answered) <= logged_marks(pegboard)


def test_killed_web_processes_are_replaced_and_lose_no_answered_call(pegboard, tenant):
    with Traffic(tenant.client(), tenant.client(era=LEGACY)) as traffic:
        traffic.flows()
        killed = pegboard.children("web")
        for process in killed:
            process.kill()
        wait_for(lambda: len(set(pegboard.children("web")) - set(killed)) == 2)
        traffic.flows()
    assert all_are_logged(pegboard, traffic)


def test_a_killed_worker_is_replaced_and_tasks_run_again(pegboard, tenant, upstream):
    tenant.apply(tools=[upstream.tool("later", "echo", background="required")])
    client = tenant.client(capabilities=TASKS)
    with Traffic(tenant.client()) as traffic:
        wait_for(lambda: pegboard.children("worker"))[0].kill()
        task = {"taskId": client.call("later").result["taskId"]}
        wait_for(lambda: client.ask("tasks/get", task).result["status"] == "completed", "the task")
    assert not traffic.failures and all_are_logged(pegboard, traffic)


def test_serve_killed_leaves_no_orphan_and_starts_again(pegboard, tenant):
    with Traffic(tenant.client()) as traffic:
        traffic.flows()
        wait_for(lambda: pegboard.children("worker"))
        family = [*psutil.Process(pegboard.process.pid).children(), pegboard.postgres]
        pegboard.kill()
        wait_for(lambda: not any(map(is_alive, family)), "the orphans to stop")
        pegboard.start()
        traffic.flows()
    assert all_are_logged(pegboard, traffic)


def test_everything_killed_at_once_starts_again_at_once(pegboard, tenant):
    with Traffic(tenant.client()) as traffic:
        traffic.flows()
        family = [*psutil.Process(pegboard.process.pid).children(), pegboard.postgres]
        pegboard.kill()
        for process in filter(is_alive, family):
            process.kill()
        pegboard.start()
        traffic.flows()
    assert all_are_logged(pegboard, traffic)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["killed", "restarted"])
def test_service_returns_after_postgres_goes(pegboard, tenant, upstream, how):
    streams = [Stream(tenant.client()), Stream(tenant.client(era=LEGACY))]
    tenant.apply(tools=[upstream.tool("later", "echo", background="required")])
    wait_for(lambda: all(stream.changes for stream in streams))
    web = set(pegboard.children("web"))
    with Traffic(tenant.client()) as traffic:
        traffic.flows()
        # So that the worker's threads have used their connections.
        wait_for(lambda: pegboard.query("SELECT FROM pgmq.q_pegboard_msg_id_seq WHERE last_value > 12"))
        postgres = pegboard.postgres
        postgres.send_signal(how)
        wait_for(lambda: not is_alive(postgres))
        tenant.apply(tools=[upstream.tool("meanwhile", "echo", background="required")])
        wait_for(lambda: all(stream.changes > 1 for stream in streams), "listeners to hear of the edit")
        traffic.flows()
    wait_for(lambda: all_are_logged(pegboard, traffic), "the answered calls to reach the log")
    for failure in traffic.failures:
        assert isinstance(failure, Reply) and failure.status == 503 and failure.headers["Retry-After"]
    assert set(pegboard.children("web")) == web
    assert get(f"{pegboard.url}/setup/wrong/")[0] == 404
    client = tenant.client(capabilities=TASKS)
    task = {"taskId": client.call("meanwhile").result["taskId"]}
    wait_for(lambda: client.ask("tasks/get", task).result["status"] == "completed", "the task")


@pytest.mark.parametrize("fault", ["cut", "silent"])
def test_without_notifications_no_list_is_stale_and_a_revoked_key_stops(pegboard, tenant, upstream, fault):
    client, doomed = tenant.client(), tenant.client(key=tenant.new_key("doomed"))
    stream = Stream(client)
    for _ in range(20):
        assert doomed.works() and client.tools() == ["echo"]
    listening = "SELECT pid FROM pg_stat_activity WHERE application_name = 'pegboard listener'"
    listeners = [psutil.Process(pid) for (pid,) in wait_for(lambda: pegboard.query(listening))]
    try:
        for listener in listeners:
            listener.terminate() if fault == "cut" else listener.suspend()
        pegboard.run("key", "revoke", tenant.address, "--name", "doomed")
        tenant.apply(tools=[upstream.tool("new", "echo")])
        assert all(sorted(client.tools()) == ["echo", "new"] for _ in range(20))
        wait_for(lambda: all(doomed.call("echo").status == 401 for _ in range(20)), "the key to stop", 30)
        wait_for(lambda: stream.changes, "the listener to hear of the edit")
    finally:
        for listener in filter(is_alive, listeners):
            listener.resume()


@pytest.mark.parametrize("server", ["uvicorn", "daphne"])
def test_on_sigterm_calls_finish_and_streams_end(instance, upstream, server):
    pegboard = instance("--server", server, "--workers", "1", "--no-worker", env=home.shared_settings())
    tenant = Tenant(pegboard.start(), upstream, f"w{secrets.token_hex(4)}", tools=[upstream.tool("hang")])
    modern, legacy = Stream(tenant.client()), Stream(tenant.client(era=LEGACY))
    with ThreadPoolExecutor() as threads:
        call = threads.submit(tenant.client().call, "hang")
        wait_for(lambda: upstream.seen)
        pegboard.process.terminate()
        wait_for(lambda: modern.ending and legacy.ending, "the streams to end")
        upstream.release.set()
        assert call.result().ok
    assert (modern.ending, legacy.ending) == ("clean", "clean")
    assert "result" in Reply(200, None, modern.text).message
    assert pegboard.process.wait(90) == 0
    assert "Traceback" not in pegboard.output


async def test_on_sigterm_no_answer_is_awaited_from_a_client_that_has_left(instance, site, http, logged):
    pegboard = instance("--workers", "1", "--no-worker", env=home.shared_settings()).start()
    site.tool("t", ask_first={"sure": {"message": "Sure?"}}, webhook={"url": "https://hooks.example/"})
    client = Wire(http, pegboard.url + site.path, site.key, LEGACY, {"elicitation": {}})
    await client.initialize()
    async with client.open(client.message("tools/call", name="t")) as stream:
        assert (await stream.next())["method"] == "elicitation/create"
        stream.response.close()
    assert await asyncio.to_thread(pegboard.stop) == 0
    assert [call["cause"] for call in logged()] == ["client did not answer"]
