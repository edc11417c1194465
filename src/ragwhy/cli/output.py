"""Standard output for results, standard error for everything else."""

import logging
import sys

from ragwhy.core.secrets import public
from ragwhy.reports.brief import printed_json
from ragwhy.reports.screen import Screen


def print_json(result: object) -> None:
    sys.stdout.buffer.write(printed_json(public(result)))
    sys.stdout.flush()


def notify(message: str, style: str = "dim") -> None:
    Screen(stderr=True).line((message, style))


class NoticeHandler(logging.Handler):
    """Shows the library's progress and warnings."""

    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage(), "dim" if record.levelno < logging.WARNING else "yellow")
