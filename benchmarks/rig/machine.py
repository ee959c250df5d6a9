"""The server under test gets one core, and everything else another."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.rig import workload
from tests.support.instance import free_port, is_listening, wait_for

SERVER_CORE, OTHER_CORE = sorted(os.sched_getaffinity(0))[:2]
REPLY_KB = (2, 20, 1000)


def pin(pid: int, core: int) -> None:
    for thread in psutil.Process(pid).threads():
        os.sched_setaffinity(thread.id, {core})


def cpu_seconds(pids: Iterable[int]) -> float:
    total = 0.0
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            total += sum(psutil.Process(pid).cpu_times()[:4])
    return total


@contextmanager
def running(command: Sequence[object], port: int, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    def listening() -> bool:
        assert process.poll() is None, f"{command} ended"
        return is_listening(port)

    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            wait_for(listening, f"port {port}")
            yield process
        finally:
            process.terminate()


@contextmanager
def upstream(folder: Path, reply_kb: int | None = None) -> Iterator[str]:
    """nginx, answering a short JSON body; at /kb/1000/, or given `reply_kb`, a long one."""
    port = free_port()
    folder.chmod(0o755)
    for size in REPLY_KB:
        (folder / "kb" / str(size)).mkdir(parents=True)
        (folder / "kb" / str(size) / "index.html").write_text(
            f'{{"orders":[{",".join([workload.REPLY] * 20 * size)}]}}'
        )
    answer = f"rewrite ^ /kb/{reply_kb}/" if reply_kb else f"return 200 '{workload.REPLY}'"
    temporary = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; pid {folder}/nginx.pid; events {{ worker_connections 4096; }} "
        f"http {{ access_log off; client_max_body_size 0; keepalive_requests 100000000; "
        f"default_type application/json; {temporary} "
        f"server {{ listen 127.0.0.1:{port}; location / {{ {answer}; }} "
        # nginx refuses to POST to a file, but for this.
        f"location /kb {{ root {folder}; types {{ }} error_page 405 =200 $uri; }} }} }}"
    )
    with running(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"http://127.0.0.1:{port}/"
