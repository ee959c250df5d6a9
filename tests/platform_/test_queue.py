import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
from kombu import Connection, Queue

from pegboard.queue import configuration

WORKERS = 4


def test_workers_that_start_together_can_all_declare_the_queue(database):
    together = threading.Barrier(WORKERS)

    def declare(name):
        with Connection(
            transport=configuration.broker_transport, transport_options={"use_notify": True}
        ) as connection:
            channel = connection.channel()
            together.wait(60)
            return Queue(name).bind(channel).queue_declare().queue

    with psycopg.connect(database, autocommit=True) as admin, ThreadPoolExecutor(WORKERS) as threads:
        for name in (f"round_{number}" for number in range(4)):
            admin.execute("SELECT pgmq.create(%s)", [name])
            assert set(threads.map(declare, [name] * WORKERS)) == {name}
            admin.execute("SELECT pgmq.drop_queue(%s)", [name])
