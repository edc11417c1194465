"""Says what a slow command is doing. The command line shows this logger on standard error; the API is silent."""

import logging

log = logging.getLogger("ragwhy")
log.addHandler(logging.NullHandler())
