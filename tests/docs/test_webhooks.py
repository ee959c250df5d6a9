"""The tutorial's code and the example handlers, run as written."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from aiohttp.test_utils import TestServer as LocalServer

from tests.calls.test_tasks import reaches
from tests.support.instance import CHECKOUT, free_port, is_listening, wait_for
from tests.support.needs import needs
from tests.support.node import FOLDER
from tests.support.wire import MODERN, TASKS, text_of

EXAMPLES = CHECKOUT / "examples"


@pytest.mark.filterwarnings("ignore::aiohttp.web.NotAppKeyWarning")
async def test_the_tutorial(site, live, connect, monkeypatch):
    monkeypatch.setenv("SIGNING_SECRET", site.server.signing["current"])
    tutorial = {"__name__": "tutorial"}
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/webhooks.md").read_text(), re.S)),
        tutorial,
    )
    client = await connect(MODERN, TASKS | {"elicitation": {}})
    async with LocalServer(tutorial["app"]) as server:
        webhook = {"url": str(server.make_url("/"))}
        site.tool("export", webhook=webhook)
        site.tool("refund", webhook=webhook)
        site.tool("render", webhook=webhook, background="optional")
        site.prompt("apology", "x", arguments=[{"name": "customer", "suggest": webhook}])
        site.template("orders://{id}", webhook=webhook)

        *progress, exported = (
            await client.request("tools/call", name="export", _meta={"progressToken": 1})
        ).messages
        assert [step["params"]["progress"] for step in progress] == [1, 2, 3]
        assert exported["result"]["content"][0]["uri"] == "exports://latest"

        answers = {"why": {"action": "accept", "content": {"reason": "Broken"}}}
        state = (await client.call("refund"))["requestState"]
        assert (
            text_of(await client.call("refund", requestState=state, inputResponses=answers))
            == "Refunded: Broken"
        )

        rendered = await reaches(client, await client.call("render"), "completed")
        assert rendered["result"]["structuredContent"] == {"pages": 12}

        ref, argument = {"type": "ref/prompt", "name": "apology"}, {"name": "customer", "value": "G"}
        completed = await client.result("completion/complete", ref=ref, argument=argument)
        assert completed["completion"]["values"] == ["Globex"]

    async with client.listen("orders://7") as stream:
        await tutorial["announce"](f"{live.url}/s/{site.address}", "orders://7")
        assert (await stream.next())["params"]["uri"] == "orders://7"


@pytest.mark.parametrize("name", ["webhook.py", "webhook.mjs"])
async def test_an_example_handler_answers_only_signed_calls(site, live, modern, http, tmp_path, name):
    program = sys.executable
    if name.endswith(".mjs"):
        program = needs("node")
        needs(str(FOLDER / "node_modules" / ".bin" / "conformance"))
        (tmp_path / "node_modules").symlink_to(FOLDER / "node_modules")
    port = free_port()
    manifest = (
        (EXAMPLES / "greeter.yaml")
        .read_text()
        .replace("acme", site.workspace.slug)
        .replace("server: greeter", "server: main")
    )
    live.run("apply", "-", input=manifest.replace("9000", str(port)))
    env = os.environ | {
        "PORT": str(port),
        "SIGNING_SECRET": live.run("signing-secret", site.address).stdout.strip(),
    }

    with subprocess.Popen([program, shutil.copy(EXAMPLES / name, tmp_path)], env=env) as handler:
        try:
            wait_for(lambda: is_listening(port))
            assert (await modern.call("greet", {"name": "wörld"}))["structuredContent"] == {
                "greeting": "Hello, wörld!"
            }
            async with http.post(f"http://127.0.0.1:{port}/", json={"arguments": {"name": "x"}}) as unsigned:
                assert unsigned.status == 401
        finally:
            handler.terminate()
