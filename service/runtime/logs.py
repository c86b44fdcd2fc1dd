"""The service's log: short lines on a terminal, and one JSON object a line for a collector."""

import json
import logging
import sys
from datetime import UTC, datetime

from lookalike.service.runtime.calls import current_call
from lookalike.service.settings import Settings


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        call = current_call.get()
        return f"{self.formatTime(record, '%H:%M:%S')} {record.message}" + (f" [{call.id}]" if call else "")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if call := current_call.get():
            entry["request_id"] = call.id
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry | getattr(record, "fields", {}))


def set_up_logs(settings: Settings) -> None:
    as_text = sys.stderr.isatty() if settings.log_format == "auto" else settings.log_format == "text"
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if as_text else _Json())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("lookalike").setLevel(settings.log_level.upper())
    logging.getLogger("lookalike.service.server").setLevel(logging.INFO)  # it tells which ports were taken
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bodies, and the caller is told anyway
