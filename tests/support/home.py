"""The test process's own data folder, settings and database."""

import asyncio
import os
import shutil
import tempfile
import threading
from pathlib import Path

from pegboard import startup
from pegboard.postgres import server
from pegboard.postgres.cluster import Cluster
from tests.support import janitor
from tests.support.instance import free_port

FOLDER = Path(tempfile.mkdtemp(prefix="pegboard-test-"))
PORT = free_port()

_starting = threading.RLock()
_cluster = None


def configure_django():
    for name in list(os.environ):
        if name.startswith("PEGBOARD_") and not name.startswith("PEGBOARD_TEST_"):
            del os.environ[name]
    os.environ.update(
        PEGBOARD_DATA_DIR=str(FOLDER),
        PEGBOARD_PUBLIC_URL=f"http://127.0.0.1:{PORT}",
        PEGBOARD_ALLOWED_NETWORKS="127.0.0.0/8",
        PEGBOARD_SEARCH_MODEL="none",
        DJANGO_ALLOW_ASYNC_UNSAFE="1",
    )
    startup.load_django()

    from django.conf import settings
    from django.db.backends.postgresql.base import DatabaseWrapper
    from django.test.utils import setup_test_environment

    from pegboard import database

    database.without_pool()
    setup_test_environment()
    # Cheap hashes for the many accounts that tests make. A real server reads them too.
    settings.PASSWORD_HASHERS = ["tests.support.hashers.Quick"]
    ensure_connection = DatabaseWrapper.ensure_connection

    def start_database_first(self):
        if self.connection is None:
            start_database()
        ensure_connection(self)

    DatabaseWrapper.ensure_connection = start_database_first


def start_database():
    from django.conf import settings

    from pegboard import database, environment

    global _cluster
    with _starting:
        if _cluster is None:
            janitor.watch_folder(FOLDER)
            _cluster = Cluster()
            server.create(_cluster.folder, environment.stored_secret("database-password"))
            with (_cluster.folder / "postgresql.conf").open("a") as configuration:
                configuration.write("fsync = off\nfull_page_writes = off\n")
            _cluster.join()
            database.prepare()
    return settings.DATABASE_URL


def shared_settings():
    """The environment of a process that shares this one's database, secret key and public URL."""
    from django.conf import settings

    return {
        "PEGBOARD_DATABASE_URL": start_database(),
        "PEGBOARD_SECRET_KEY": settings.SECRET_KEY,
        "PEGBOARD_PUBLIC_URL": settings.PUBLIC_URL,
        "PEGBOARD_ALLOWED_NETWORKS": "127.0.0.0/8",
    }


def _stop_background_work():
    """A job that a test ran in this process leaves services on the worker's loop, which use the database."""
    from servers.calls.jobs import deliveries
    from servers.core.loop import stop_spawned

    asyncio.run_coroutine_threadsafe(stop_spawned(), deliveries.get()).result()


def remove():
    if _cluster:
        _stop_background_work()
        _cluster.leave()
    shutil.rmtree(FOLDER, ignore_errors=True)
