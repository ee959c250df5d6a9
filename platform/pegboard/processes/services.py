"""The commands that run until they are stopped."""

import argparse
import errno
import os
import resource
import signal
import socket
import sys
import time
from contextlib import suppress

from pegboard import environment, output
from pegboard.errors import CannotRun
from pegboard.processes.supervisor import Child, Supervisor

BACKLOG = 4096
PORT_WAIT_SECONDS = 3
OPEN_FILES = 1_048_576


def run(name: str, summary: str, arguments: list[str]) -> None:
    options = _parser(name, summary).parse_args(arguments)
    # Being stopped is this command's normal end, even while it is still starting.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: sys.exit())
    _raise_open_files_limit()
    if name == "worker":
        Supervisor([], [Child("worker")]).run(lambda: output.say("The Pegboard worker is running."))
        return

    listener = _listen(options.host, options.port)
    if sys.platform == "linux":
        # Connections inherit it: the kernel drops a client that has read nothing of its reply for so long.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 60_000)
    host, port = listener.getsockname()[:2]
    everywhere = host in ("0.0.0.0", "::")
    address = f"http://{environment.bracketed('127.0.0.1' if everywhere else options.host)}:{port}"
    by_default = not environment.text("PEGBOARD_PUBLIC_URL")
    if by_default:
        os.environ["PEGBOARD_PUBLIC_URL"] = address

    def announce() -> None:
        from servers.accounts.first_account import setup_link

        public_url = environment.public_url()
        # Where there is no data folder, as in a container, the settings come from the environment.
        if environment.data_dir().exists():
            with suppress(OSError):
                environment.store(environment.LAST_ADDRESS_FILE, public_url)
        where = "" if address == public_url else f" (listening on {environment.bracketed(host)}:{port})"
        output.say(f"Pegboard is running at {public_url}{where}")
        if everywhere and by_default:
            output.say("To let other machines in, set PEGBOARD_PUBLIC_URL to the address that they will use.")
        if link := setup_link():
            output.say(f"Create the operator's account with this one-time link: {link}")

    web = [Child("web", options.server, listener=listener) for _ in range(options.workers)]
    worker = [] if options.no_worker else [Child("worker")]
    Supervisor(web, worker, reload=name == "runserver").run(announce)


def _parser(name: str, summary: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"pegboard {name}", description=summary)
    parser.set_defaults(host="127.0.0.1", port=8000, workers=1, server="daphne", no_worker=False)
    if name == "runserver":
        parser.add_argument("address", nargs="?", action=_HostAndPort, help="PORT or HOST:PORT")
    elif name == "serve":
        workers = min(os.cpu_count() or 1, 4)
        parser.add_argument("--host", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, help="0 picks a free one (default: %(default)s)")
        parser.add_argument(
            "--workers",
            type=_count,
            default=workers,
            metavar="N",
            help="web processes (default: %(default)s)",
        )
        parser.add_argument("--server", choices=["uvicorn", "daphne"], default="uvicorn")
        parser.add_argument("--no-worker", action="store_true", help="leave jobs to `pegboard worker`")
    return parser


class _HostAndPort(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: object, _: object = None
    ) -> None:
        host, _, port = str(value or options.port).rpartition(":")
        if not port.isdecimal():
            parser.error("the address must be PORT or HOST:PORT")
        options.host, options.port = host.strip("[]") or options.host, int(port)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 256:
        raise argparse.ArgumentTypeError("must be a number from 1 to 256")
    return int(text)


def _listen(host: str, port: int) -> socket.socket:
    """The supervisor holds the socket, so connections wait in its queue while a web process is replaced."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # The web processes of a `serve` that was just killed take a moment to let go.
    give_up = time.monotonic() + PORT_WAIT_SECONDS
    while True:
        try:
            return socket.create_server(
                (host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::"
            )
        except (OSError, OverflowError, ValueError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise CannotRun(f"Cannot listen on {host}, port {port}: {error}") from None
            if time.monotonic() > give_up:
                raise CannotRun(
                    f"Port {port} is in use. Stop what uses it, or give another --port."
                ) from None
            time.sleep(0.05)


def _raise_open_files_limit() -> None:
    """Every stream is an open socket, and the usual limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses large ones.
    for wanted in (hard if 0 < hard < OPEN_FILES else OPEN_FILES, 24_576, 10_240):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return
