"""What the processes themselves print: plain lines, or a JSON object a line."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from pegboard import environment


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def _as_json() -> bool:
    return environment.choice("PEGBOARD_LOG_FORMAT", "plain", "json") == "json"


def logging_configuration() -> dict[str, Any]:
    level = environment.choice("PEGBOARD_LOG_LEVEL", "info", "debug", "warning", "error").upper()
    plain = {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s", "datefmt": "%Y-%m-%d %H:%M:%S"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": {"()": JsonLines} if _as_json() else plain},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
        # Libraries stay at warnings whatever the level: their debug lines hold headers and tokens.
        "root": {"handlers": ["stderr"], "level": "ERROR" if level == "ERROR" else "WARNING"},
        "loggers": {
            "pegboard": {"level": level},
            "servers": {"level": level},
            "pegboard.announcements": {"level": "INFO"},
            # Django's warnings repeat the paths of refused requests, and some paths are one-time links.
            "django": {"handlers": [], "level": "ERROR"},
            # It warns of every attempt while the database is away.
            "psycopg.pool": {"level": "ERROR"},
        },
    }


def say(message: str) -> None:
    """For what whoever started Pegboard must see, at any log level."""
    if _as_json():
        logging.getLogger("pegboard.announcements").info(message)
    else:
        print(message, flush=True)
