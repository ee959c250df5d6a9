import asyncio
import json
import time

import pytest
from aiohttp import web

from tests.fixtures.calling import RICH, rich
from tests.support.wire import LEGACY, MODERN, TASKS, Wire, eventually, text_of

WHY = {"message": "Why?", "fields": {"text": {"type": "string"}}}
YES = {"action": "accept", "content": {}}


@pytest.fixture
async def client(connect):
    return await connect(MODERN, TASKS | {"elicitation": {}})


async def reaches(client, task, *statuses):
    async def check():
        state = await client.result("tasks/get", taskId=task["taskId"])
        assert state["status"] in ("working", *statuses), state
        return state["status"] in statuses and state

    return await eventually(check)


async def a_person_thinks():
    began = time.time()
    await asyncio.sleep(0.3)
    return time.time() - began


def assert_left_out(waited, row):
    assert 0 < row["duration_ms"] / 1000 < time.time() - row["at"].timestamp() - waited


async def test_even_a_quick_call_becomes_a_task(site, live, backend, client, logged):
    site.tool("t", background="optional", webhook=backend.webhook(lambda _: {"n": 1}))
    task = await client.call("t", {"a": 1})
    assert (task["resultType"], task["status"], len(task["taskId"])) == ("task", "working", 32)
    done = await reaches(client.at(live.urls[1]), task, "completed")
    assert done["result"]["structuredContent"] == {"n": 1}
    [row] = await eventually(lambda: logged()[0]["outcome"] == "ok" and logged())
    assert (row["arguments"], row["exchanges"][0]["status"]) == ({"a": 1}, 200)


async def test_a_tool_error_completes_and_a_protocol_error_fails(site, backend, client):
    site.tool("a", background="optional", webhook=backend.webhook(lambda _: web.Response(status=500)))
    site.tool("b", background="optional", webhook=backend.webhook(lambda _: rich({})))
    assert (await reaches(client, await client.call("a"), "completed"))["result"]["isError"]
    failed = await reaches(client, await client.call("b"), "failed")
    assert (failed["error"]["code"], "result" in failed) == (-32603, False)


async def test_a_task_is_its_callers_alone(site, backend, client, connect, modern):
    site.tool("t", background="optional", webhook={"url": backend.url})
    task_id = (await client.call("t"))["taskId"]
    other = await connect(MODERN, TASKS, key=site.new_key())
    for method in ("tasks/get", "tasks/update", "tasks/cancel"):
        assert (await other.request(method, taskId=task_id, inputResponses={})).error["code"] == -32602
        assert (await modern.request(method, taskId=task_id)).refusal == (400, -32021)


async def test_clients_without_the_extension_wait(site, backend, modern, legacy):
    for background in ("optional", "required"):
        site.tool(background, background=background, webhook=backend.webhook(lambda _: "done"))
        assert text_of(await legacy.call(background)) == "done"
    assert text_of(await modern.call("optional")) == "done"
    assert (await modern.request("tools/call", name="required")).refusal == (400, -32021)


async def test_questions_inside_a_task(site, backend, client):
    def handler(request):
        answers, state = request.json["answers"], request.json["state"]
        if state is None:
            return rich({"ask": {"a": WHY, "b": WHY}, "state": 1})
        return rich({"ask": {"a": WHY}, "state": 2}) if state == 1 else json.dumps(answers)

    site.tool("t", background="required", webhook=backend.webhook(handler))
    task = await client.call("t")

    async def answer(**responses):
        await client.result("tasks/update", taskId=task["taskId"], inputResponses=responses)

    assert list((await reaches(client, task, "input_required"))["inputRequests"]) == ["a", "b"]
    await answer(a=YES, unasked=YES)
    assert list((await client.result("tasks/get", taskId=task["taskId"]))["inputRequests"]) == ["b"]
    await answer(b=YES)
    [again] = (await reaches(client, task, "input_required"))["inputRequests"]
    assert again != "a"
    await answer(**{again: {"action": "decline"}})
    result = (await reaches(client, task, "completed"))["result"]
    assert json.loads(text_of(result)) == {"a": {"action": "decline"}, "b": YES}
    assert len({request.headers["webhook-id"] for request in backend.received}) == 3


async def test_a_persons_time_is_not_counted_against_the_timeout(site, backend, client):
    site.tool(
        "t", background="required", timeout=30, webhook=backend.webhook(lambda _: rich({"ask": {"a": WHY}}))
    )
    task = await client.call("t")
    assert (await reaches(client, task, "input_required"))["ttlMs"] >= task["ttlMs"] + 3_600_000


async def test_the_wait_for_an_answer_is_not_in_the_duration(site, backend, client, logged):
    webhook = backend.webhook(
        lambda request: "done" if request.json["answers"] else rich({"ask": {"a": WHY}})
    )
    site.tool("t", background="required", webhook=webhook)
    task = await client.call("t")
    await reaches(client, task, "input_required")
    waited = await a_person_thinks()
    await client.result("tasks/update", taskId=task["taskId"], inputResponses={"a": YES})
    await eventually(lambda: logged()[0]["outcome"] == "ok")
    assert_left_out(waited, logged()[0])


async def test_progress_shows_and_cancelling_stops_the_request(site, backend, client, logged):
    async def handler(request):
        response = web.StreamResponse(headers={"content-type": RICH})
        await response.prepare(request.request)
        await response.write(b'{"progress": 1, "message": "Packing"}\n')
        await asyncio.sleep(100)

    async def shows_progress():
        return (await client.result("tasks/get", taskId=task["taskId"])).get("statusMessage") == "Packing"

    site.tool("t", background="required", webhook=backend.webhook(handler))
    task = await client.call("t")
    await eventually(shows_progress)
    for _ in range(2):
        await client.result("tasks/cancel", taskId=task["taskId"])
    await reaches(client, task, "cancelled")
    await eventually(lambda: backend.abandoned)
    assert logged()[0]["outcome"] == "cancelled"


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("revision", [MODERN, LEGACY])
async def test_202_and_one_callback(site, backend, http, connect, revision, early):
    async def call_back():
        async with http.post(backend.last.json["callback_url"], json={"late": True}) as reply:
            return reply.status

    async def accept(_):
        assert not early or await call_back() == 204
        return web.Response(status=202)

    site.tool("t", background="required", webhook=backend.webhook(accept))
    client = await connect(revision, TASKS)
    call = asyncio.create_task(client.call("t"))
    if not early:
        await eventually(lambda: backend.received)
        assert await call_back() == 204
    result = (await reaches(client, await call, "completed"))["result"] if revision == MODERN else await call
    assert result["structuredContent"] == {"late": True}
    assert (await call_back(), len(backend.received)) == (404, 1)


async def test_a_callback_that_never_comes_times_out(site, backend, client):
    site.tool(
        "t", background="required", timeout=2, webhook=backend.webhook(lambda _: web.Response(status=202))
    )
    assert "time" in text_of((await reaches(client, await client.call("t"), "completed"))["result"])


async def test_one_worker_carries_hundreds_of_slow_tasks(site, backend, client):
    everyone_in = asyncio.Barrier(200)
    site.tool("t", background="required", webhook=backend.webhook(lambda _: everyone_in.wait()))
    tasks = await asyncio.gather(*(client.call("t") for _ in range(200)))
    results = [(await reaches(client, task, "completed"))["result"] for task in tasks]
    assert sorted(int(text_of(result)) for result in results) == list(range(200))


@pytest.mark.slow
async def test_a_killed_worker_repeats_only_idempotent_tools(instance, backend, http):
    def handler(request):
        earlier = [one for one in backend.received if one.json["name"] == request.json["name"]]
        return asyncio.sleep(100) if len(earlier) == 1 else "again"

    pegboard = instance("--workers", "1", env={"PEGBOARD_ALLOWED_NETWORKS": "127.0.0.0/8"}).start()
    tool = {"background": "required", "webhook": backend.webhook(handler)}
    tools = [tool | {"name": "safe", "annotations": {"idempotentHint": True}}, tool | {"name": "unsafe"}]
    manifest = {"version": 1, "workspace": "w", "server": "s", "access": "public", "tools": tools}
    pegboard.run("apply", "-", input=json.dumps(manifest))
    client = Wire(http, f"{pegboard.url}/s/w/s/mcp", None, MODERN, TASKS)
    safe, unsafe = await client.call("safe"), await client.call("unsafe")
    await eventually(lambda: len(backend.received) == 2)

    pegboard.children("worker")[0].kill()

    assert text_of((await reaches(client, safe, "completed"))["result"]) == "again"
    assert "outcome unknown" in (await reaches(client, unsafe, "failed"))["error"]["message"]
    first, second = [one for one in backend.received if one.json["name"] == "safe"]
    assert (first.json["call_id"], first.headers["webhook-id"]) == (
        second.json["call_id"],
        second.headers["webhook-id"],
    )
    assert len(backend.received) == 3


@pytest.mark.slow
async def test_tasks_and_sessions_outlive_a_restart(instance, backend, http):
    pegboard = instance("--workers", "1", env={"PEGBOARD_ALLOWED_NETWORKS": "127.0.0.0/8"}).start()
    tool = {
        "name": "t",
        "background": "required",
        "webhook": backend.webhook(lambda _: web.Response(status=202)),
    }
    manifest = {"version": 1, "workspace": "w", "server": "s", "access": "public", "tools": [tool]}
    pegboard.run("apply", "-", input=json.dumps(manifest))
    client, legacy = (Wire(http, f"{pegboard.url}/s/w/s/mcp", None, era, TASKS) for era in (MODERN, LEGACY))
    await legacy.initialize()
    task = await client.call("t")
    await eventually(lambda: backend.received)

    await asyncio.to_thread(pegboard.stop)
    await asyncio.to_thread(pegboard.start)

    assert await legacy.names() == ["t"]
    await http.post(backend.last.json["callback_url"], data="late")
    assert text_of((await reaches(client, task, "completed"))["result"]) == "late"
