"""No answer is paid for twice, and none is trusted after the app has changed."""

import os
import subprocess
import sys

import pytest

import ragwhy
from ragwhy import RagwhyError
from ragwhy.gate.redraw import ROUND
from tests.servers import serving
from tests.support import cli
from tests.targets.shop import BAD_CHUNKS, BAD_SEARCH, HARMLESS, QUESTIONS, RUN, SETUP

CHECKED = 3  # At most this many kept answers are asked again.
PROBE = 1  # One question shows whether the app builds its own index.
OPENING = "def ask(question):\n"
STOP = """    if os.path.getsize(os.environ["CALLS"]) == int(os.environ.get("stop_after", -1)):
        os.kill(int(os.environ["ragwhy"]), 15)
        __import__("time").sleep(60)
"""


def stopped(shop, after, *arguments):
    """Run ragwhy until the app has answered this many questions, and then send it SIGTERM."""
    shop.calls.touch()
    command = ["sh", "-c", 'ragwhy=$$ exec "$@"', "sh", sys.executable, "-m", "ragwhy", *arguments, "--change", "main"]
    environment = os.environ | {"stop_after": str(after)}
    return subprocess.run(command, env=environment, capture_output=True, timeout=50)


@pytest.mark.parametrize("app", [(), ("--run", RUN)], ids=["target", "command"])
@pytest.mark.usefixtures("default_signals")
def test_sigterm_loses_no_answer_of_either_side(shop, app):
    shop.edit("rag.py", OPENING, OPENING + STOP)
    shop.settle()
    shop.edit(*BAD_SEARCH)
    assert stopped(shop, QUESTIONS + PROBE + 10, "regress", *app).returncode == 2
    shop.asked()
    assert cli("regress", "--change", "main", *app).exit_code == 1
    assert shop.asked() <= QUESTIONS - 10 + 2 * CHECKED + PROBE + 2 * ROUND


@pytest.mark.usefixtures("default_signals")
def test_sigterm_during_replay_exits_2(shop):
    shop.edit("rag.py", OPENING, OPENING + STOP)
    shop.settle()
    shop.edit(*BAD_SEARCH)
    shop.edit("rag.py", "Sorry.", "No idea.")
    assert stopped(shop, 2 * QUESTIONS + PROBE + 1, "investigate", "--replay").returncode == 2
    assert shop.asked() == 2 * QUESTIONS + PROBE + 1


def test_the_heads_answers_outlive_a_failing_baseline(shop, monkeypatch):
    shop.edit("rag.py", OPENING, 'assert TOP_K == 4 or "mended" in os.environ\n' + OPENING)
    shop.settle()
    shop.edit(*HARMLESS)
    with pytest.raises(RagwhyError, match="No baseline could be made"):
        ragwhy.regress(change="main")
    assert shop.asked() == QUESTIONS + PROBE
    monkeypatch.setenv("mended", "yes")
    assert ragwhy.regress(change="main").passed
    assert shop.asked() <= QUESTIONS + CHECKED + PROBE


@pytest.mark.parametrize("what", ["nothing", "index", "dotenv", "variable", "setup"])
def test_a_baseline_is_kept_until_something_that_it_used_changes(shop, monkeypatch, what):
    shop.edit("rag.py", OPENING, 'REGION = os.environ.get("REGION")\n' + OPENING)
    shop.settle({".env": "LIMIT=1\n"})
    shop.edit(*HARMLESS)
    assert ragwhy.regress(change="main").passed and shop.asked() == 2 * QUESTIONS + PROBE
    if what == "index":
        shop.ingest()
    if what == "variable":
        monkeypatch.setenv("REGION", "north")
    shop.write({".env": "LIMIT=2\n"} if what == "dotenv" else {})
    assert ragwhy.regress(change="main", setup=SETUP if what == "setup" else None).passed
    assert shop.asked() == (1 if what == "nothing" else 2) * QUESTIONS + PROBE * (what != "setup")


@pytest.mark.parametrize("first_lost", [0, 6])
def test_an_outage_that_the_app_swallowed_does_not_stay_the_baseline(shop, monkeypatch, first_lost):
    lost = f'    if "down" in os.environ and int(question[13:]) >= {first_lost}:\n        question = "lost"\n'
    shop.edit("rag.py", OPENING, OPENING + lost)
    shop.settle()
    shop.edit(*BAD_CHUNKS)
    with monkeypatch.context() as outage:
        outage.setenv("down", "yes")
        cli("regress", "--change", "main", "--setup", SETUP)
    assert ragwhy.diff(change="main", setup=SETUP).regressed == QUESTIONS


def test_a_redeployed_service_is_asked_everything_again(shop):
    def reply(request):
        return (401, "expired") if answer == "Old words." and len(server.requests) > 8 else {"answer": answer}

    with serving(reply) as server:
        answer = "Old words."
        assert cli("eval", "golden.jsonl", "--sut-url", server.url, "--concurrency", 1).exit_code == 2
        answer = "Something else."
        assert {row.answer for row in ragwhy.evaluate("golden.jsonl", sut_url=server.url).rows} == {answer}
