"""Kombu's PGMQ transport on Pegboard's own connection settings.

The stock one rebuilds the connection string, losing TLS options and breaking on a space in a socket's path.
"""

import warnings

from django.conf import settings
from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

from pegboard import database

# Kombu hides this notice itself, but in a way that fails when two threads connect at once.
warnings.filterwarnings("ignore", r"list_queues\(\) now returns", UserWarning)


class _Channel(pgmq.Channel):
    def _maybe_enable_notify(self, queue: str, queue_name: str | None = None) -> None:
        """Each worker makes the queue's trigger anew, which fails if two do it at once."""
        if self.use_notify:
            with database.connect() as lock:
                lock.execute("SELECT pg_advisory_lock(%s, %s)", database.QUEUE_LOCK)
                super()._maybe_enable_notify(queue, queue_name)  # type: ignore[no-untyped-call]


class Transport(pgmq.Transport):
    Channel = _Channel
    _pool: ConnectionPool | None = None

    def _create_pgmq_client(self) -> PGMQueue:
        self._pool = ConnectionPool(
            settings.DATABASE_URL, min_size=1, max_size=2, timeout=3, reconnect_timeout=1, open=True
        )
        self._notify_waiter = pgmq._NotifyWaiter(settings.DATABASE_URL)
        return PGMQueue(pool=self._pool, conn_string=None, init_extension=False)

    def establish_connection(self) -> object:
        try:
            return super().establish_connection()  # type: ignore[no-untyped-call]
        except BaseException:
            self.close_connection(None)
            raise

    def close_connection(self, connection: object) -> None:
        super().close_connection(connection)
        if self._pool:
            self._pool.close(timeout=0)
