import logging
import time

import pytest

from ragwhy.core import progress
from ragwhy.core.progress import Progress, log, reporting


@pytest.fixture(autouse=True)
def listening(caplog, monkeypatch):
    monkeypatch.setattr(progress, "_INTERVAL", 0.01)
    monkeypatch.setattr(log, "propagate", False)
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, "ragwhy")


def work_until(caplog, text):
    give_up = time.monotonic() + 30
    while text not in caplog.text and time.monotonic() < give_up:
        pass
    return text in caplog.text


def test_a_short_job_shows_warnings_and_no_progress(caplog, monkeypatch):
    monkeypatch.setattr(progress, "_INTERVAL", 600)
    with reporting(quiet_if_short=True), reporting():
        log.info("working")
        Progress("Counting").advance()
        log.warning("careful")
    log.info("done")
    assert caplog.messages == ["careful", "done"]


def test_a_long_job_says_where_it_is(caplog):
    with reporting(quiet_if_short=True):
        log.info("Setting up")
        assert work_until(caplog, "Setting up")
        Progress("Asking", 3).advance()
        assert work_until(caplog, "Asking: 1 of 3")


def test_a_long_computation_that_counts_nothing_still_speaks(caplog):
    with reporting():
        list(progress.tracked("Reading", iter("ab")))
        assert work_until(caplog, "Still working")
    assert "Reading" not in caplog.text
