"""Times whole `pegboard` commands and API requests, with their peak memory. For Linux."""

import re
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from tests.support.instance import Instance

# A process inherits its parent's peak, so a small one stands in between.
_WATCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _report(label: str, seconds: float, peak_kilobytes: int) -> None:
    print(f"{label:62} {seconds:7.3f} s {peak_kilobytes / 1024:6.0f} MB", flush=True)


class Timer:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.output = instance.folder / "printed"

    def command(self, label: str, *arguments: object) -> Path:
        """Returns the file that has what it printed."""
        command = [sys.executable, "-c", _WATCHER, *self.instance.program, *map(str, arguments)]
        with self.output.open("wb") as output:
            started = time.perf_counter()
            done = subprocess.run(command, env=self.instance.env, stdout=output, stderr=subprocess.PIPE)
        assert not done.returncode, done.stderr.decode()
        _report(label, time.perf_counter() - started, int(done.stderr.split()[-1]))
        return self.output

    def use_token(self, workspace: str) -> None:
        made = self.instance.run("token", "create", workspace, "--name", "benchmark", "--role", "owner")
        self.instance.env["PEGBOARD_TOKEN"] = made.stdout.strip()
        self.send("GET", "workspace")

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        headers = {
            "Authorization": f"Bearer {self.instance.env['PEGBOARD_TOKEN']}",
            "Content-Type": "application/json",
        }
        request = urllib.request.Request(f"{self.instance.url}/api/v1/{path}", body, headers, method=method)
        with _direct.open(request) as reply:
            return reply.read()

    def request(self, label: str, method: str, path: str, body: bytes | None = None) -> bytes:
        """The memory is the web process's."""
        web = Path("/proc", str(self.instance.children("web")[0].pid))
        (web / "clear_refs").write_text("5")
        started = time.perf_counter()
        reply = self.send(method, path, body)
        seconds = time.perf_counter() - started
        _report(label, seconds, int(re.search(r"VmHWM:\s*(\d+)", (web / "status").read_text())[1]))
        return reply
