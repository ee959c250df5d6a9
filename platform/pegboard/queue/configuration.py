"""Celery's settings. Nothing waits for a job's result, so none is stored."""

import ssl

from django.conf import settings

if settings.BROKER_URL:
    broker_url = settings.BROKER_URL
    broker_transport_options: dict[str, object] = {"visibility_timeout": 60}
else:
    broker_url = "postgres"
    broker_transport = "pegboard.queue.transport:Transport"
    broker_transport_options = {
        "visibility_timeout": 60,
        "wait_time_seconds": 0,
        "notify_throttle_interval_ms": 0,
    }

# Left to itself, Celery accepts any certificate from Redis, and one for any host from an AMQP broker.
if settings.BROKER_URL.startswith("rediss://"):
    broker_use_ssl: dict[str, object] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
elif settings.BROKER_URL.startswith("amqps://"):
    # None stands for the URL's host.
    broker_use_ssl = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None}

broker_connection_retry_on_startup = True
broker_connection_max_retries = None
broker_pool_limit = 2
task_default_queue = "pegboard"
task_acks_late = True
task_ignore_result = True
# A thread's acknowledgement waits for the consumer's next poll, so a short prefetch would stall a burst.
worker_prefetch_multiplier = 32
worker_enable_remote_control = False
worker_cancel_long_running_tasks_on_connection_loss = False
