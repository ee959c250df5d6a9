import signal
import socket

import psutil
import psycopg
import pytest
from django.conf import settings

from pegboard.database import SCHEDULER_LOCK
from tests.platform_.traffic import Client
from tests.support import home
from tests.support.instance import get, is_alive, wait_for


def test_a_first_start_and_a_clean_stop(instance, tmp_path):
    pegboard = instance("--workers", "2", data_dir=tmp_path / "with a space").start()
    wait_for(lambda: f"{pegboard.url}/setup/" in pegboard.output and pegboard.children("worker"))
    assert get(f"{pegboard.url}/healthz") == (200, "ok\n")
    assert len(pegboard.children("web")) == 2
    postgres = pegboard.postgres
    assert postgres.uids().real != 0
    assert not [each for each in psutil.net_connections("tcp") if each.pid == postgres.pid]

    family = psutil.Process(pegboard.process.pid).children(recursive=True)
    assert pegboard.stop(signal.SIGINT) == 0
    assert not any(map(is_alive, family))
    assert "Traceback" not in pegboard.output
    for secret in ("secret-key", "database-password"):
        assert (pegboard.data_dir / secret).read_text().strip() not in pegboard.output


@pytest.mark.parametrize(
    "command", [["serve", "--server", "daphne", "--workers", "2", "--port"], ["runserver"]]
)
def test_daphne_serves_and_stops(instance, command):
    pegboard = instance(env=home.shared_settings())
    pegboard.start(command=[*command, str(pegboard.port)])
    assert get(f"{pegboard.url}/healthz")[0] == 200
    assert all("daphne" in child.cmdline() for child in pegboard.children("web"))
    with socket.create_connection(("127.0.0.1", pegboard.port), timeout=60) as client:
        client.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n")
        assert b"at most 200 MB" in client.makefile("rb").read()
    assert pegboard.stop() == 0
    assert "Traceback" not in pegboard.output


def test_a_port_in_use_is_named(instance):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = instance().run("serve", "--port", port, check=False)
    assert done.returncode == 1 and f"Port {port} is in use" in done.stderr


def test_another_host_is_refused_by_naming_the_setting(live):
    status, text = get(f"{live.url}/", {"Host": "other.example"})
    assert status == 400 and "PEGBOARD_PUBLIC_URL" in text
    assert get(f"{live.url}/readyz", {"Host": "other.example"})[0] == 200
    assert get(f"{live.url}/", {"Host": "localhost:1"})[0] != 400


@pytest.mark.parametrize(
    ("head", "refusal"),
    [
        (b"GET / HTTP/1.1\r\nHost: localhost\r\nX-Long: " + b"x" * 70_000, b"at most 64 KB"),
        (b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n", b"at most 16 MB"),
    ],
    ids=["headers", "body"],
)
def test_an_oversized_request_is_refused_before_it_ends(live, head, refusal):
    with socket.create_connection(("127.0.0.1", home.PORT), timeout=60) as client:
        client.sendall(head)
        assert refusal in client.makefile("rb").read()


def test_one_of_several_workers_schedules_and_another_takes_over(instance, empty_database):
    env = {"PEGBOARD_DATABASE_URL": empty_database, "PEGBOARD_SECRET_KEY": settings.SECRET_KEY}
    workers = [instance(env=env | {"PEGBOARD_LOG_LEVEL": "debug"}) for _ in range(2)]
    for worker in workers:
        worker.start(wait=False, command=["worker"])

    def saying(words):
        return [worker for worker in workers if words in worker.output]

    wait_for(lambda: len(saying("worker is running")) == 2 and saying("now schedules"))
    assert len(saying("Migrating")) == 1
    [first] = saying("now schedules")
    assert first.stop() == 0
    wait_for(lambda: len(saying("now schedules")) == 2)
    with psycopg.connect(empty_database) as database:
        holders = database.execute(
            "SELECT FROM pg_locks JOIN pg_database ON database = pg_database.oid "
            "WHERE (classid, objid) = (%s, %s) AND datname = current_database()",
            SCHEDULER_LOCK,
        )
        assert holders.rowcount == 1


def test_only_a_trusted_proxy_may_say_who_is_calling(live, instance, site):
    trusting = home.shared_settings() | {"PEGBOARD_TRUSTED_PROXIES": "127.0.0.1"}
    behind_proxy = instance("--workers", "1", "--no-worker", env=trusting).start()
    site.configure(access="public", rate_limit="1/hour")
    site.prompt("hello", "Hello")

    def statuses(url, *forwarded):
        client = Client(url + site.path, None)
        usual = client.headers
        for addresses in forwarded:
            client.headers = lambda message, chain=addresses: usual(message, x_forwarded_for=chain)
            yield client.ask("prompts/get", {"name": "hello"}).status

    assert list(statuses(live.url, "192.0.2.1", "192.0.2.2")) == [200, 429]
    # The last is a caller's own header, to which the proxy has added the true address.
    forwarded = "192.0.2.3", "192.0.2.4", "192.0.2.5, 192.0.2.4"
    assert list(statuses(behind_proxy.url, *forwarded)) == [200, 200, 429]


def test_a_cluster_whose_server_is_out_of_sight_gets_no_second_one(instance):
    pegboard = instance()
    pegboard.run("migrate")
    with socket.socket(socket.AF_UNIX) as hidden:
        hidden.bind(str(pegboard.data_dir / "postgres" / ".s.PGSQL.5432"))
        hidden.listen()
        assert "another container" in pegboard.run("logs", "a/b", check=False).stderr
