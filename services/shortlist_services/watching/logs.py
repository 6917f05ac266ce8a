"""Log lines on stderr: JSON for programs, or text for a terminal."""

import json
import logging
import math
import sys
from datetime import UTC, datetime

from shortlist.settings.serving import ServingSettings
from shortlist_services.calls import current_call

REPEAT_SECONDS = 1.0
"""An outage fails thousands of calls a second in the same way. One line a second tells that as well."""


class _Repeats(logging.Filter):
    """Drops a warning or error that has just been logged. Its first argument is what it is about."""

    def __init__(self) -> None:
        super().__init__()
        self._logged_at: dict[tuple[str, str], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        topic = (record.msg, str(record.args[0]) if isinstance(record.args, tuple) and record.args else "")
        if 0 <= record.created - self._logged_at.get(topic, -math.inf) < REPEAT_SECONDS:
            return False
        self._logged_at[topic] = record.created
        return True


log = logging.getLogger("shortlist_services")
log.addFilter(_Repeats())
request_log = logging.getLogger("shortlist_services.requests")
"""Nothing is dropped from this one."""


class _Lines(logging.Formatter):
    def __init__(self, service: str, as_json: bool) -> None:
        super().__init__()
        self._service = service
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        call = current_call.get(None)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "service": self._service}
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
    handler.setFormatter(_Lines(service, as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("shortlist", log.name):
        logging.getLogger(name).setLevel(logging.INFO)
