"""Log lines on stderr: JSON for programs, or text for a terminal."""

import json
import logging
import math
import sys
import time
from datetime import UTC, datetime
from typing import Any

from shortlist.settings.serving import ServingSettings
from shortlist_services.telemetry.calls import current_call

REPEAT_SECONDS = 1.0
"""An outage fails thousands of calls a second in the same way. One line a second tells that as well."""


class _RateLimitedLogger(logging.LoggerAdapter[logging.Logger]):
    """Drops a warning or error that was just logged, at next to no cost. Its first argument is what it is about."""

    def __init__(self, logger: logging.Logger) -> None:
        super().__init__(logger)
        self._logged_at: dict[tuple[object, ...], float] = {}

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if level >= logging.WARNING:
            topic, now = (msg, *map(str, args[:1])), time.monotonic()
            if now - self._logged_at.get(topic, -math.inf) < REPEAT_SECONDS:
                return
            self._logged_at[topic] = now
        self.logger.log(level, msg, *args, **kwargs)


log = _RateLimitedLogger(logging.getLogger("shortlist_services"))
request_log = logging.getLogger("shortlist_services.requests")
"""The log of requests, which has no rate limit."""


class _LineFormatter(logging.Formatter):
    def __init__(self, service: str, as_json: bool) -> None:
        super().__init__()
        self._service = service
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        call = current_call.get(None)
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": moment, "level": record.levelname.lower(), "service": self._service}
        fields = {"pid": record.process, **getattr(record, "fields", {})}
        if call:
            fields["request_id"] = call.request_id
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        if self._as_json:
            return json.dumps({**head, "message": record.getMessage(), **fields, **trace}, default=str)
        words = [*head.values(), record.getMessage(), *(f"{name}={value}" for name, value in fields.items())]
        return "\n".join([" ".join(words), *trace.values()])


def start_logging(service: str, settings: ServingSettings) -> None:
    """Send this process's logs, and its libraries' warnings, to stderr."""
    as_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_LineFormatter(service, as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("shortlist", log.name):
        logging.getLogger(name).setLevel(logging.INFO)
