"""The Celery process: a pool of threads that run jobs, and one more for the scheduler."""

import threading
from functools import partial

from pegboard import startup
from pegboard.processes import lifeline

THREADS = 8


def _return_connection(**signal: object) -> None:
    """Celery's default app leaves it with the thread, where it would stay dead after Postgres restarts."""
    from django.db import connections

    connections.close_all()


def main() -> None:
    startup.load_django()
    with startup.importing():
        from celery import current_app, signals
        from celery.worker import WorkController

        from pegboard.queue import scheduler

        scheduler.import_jobs()
    signals.task_postrun.connect(_return_connection)
    app = current_app._get_current_object()
    if app.conf.broker_transport:
        # Only the consumer listens: Postgres would hold notifications for a sender that never reads them.
        app.connection_for_read = partial(app.connection_for_read, transport_options={"use_notify": True})
    stopping = threading.Event()
    with lifeline.supervised():
        worker = WorkController(
            app=app,
            pool_cls="threads",
            concurrency=THREADS,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        threading.Thread(target=scheduler.run, args=(app, stopping), daemon=True).start()
        try:
            # On SIGTERM's SystemExit, Celery lets running jobs finish and returns.
            worker.start()
        finally:
            stopping.set()


if __name__ == "__main__":
    main()
