import os
import select
import signal
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ragwhy.change.git import read_change
from ragwhy.core.run import Row
from ragwhy.core.settings import Settings
from ragwhy.targets import snapshot
from ragwhy.targets.process import Crashed
from ragwhy.targets.runner import Runner, Side
from tests.change.repos import Repo
from tests.targets.shop import contents

RUN = f"{sys.executable} main.py {{out}}"
MAIN = """import json, os, sys
from pathlib import Path
{}
Path(sys.argv[1]).write_text(json.dumps([dict(question="Why?", answer=str(answer))]))
"""
FINDER = """import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {!r}) if name == "shop" else None
sys.meta_path.append(Finder)
"""
# The pipe stays open for as long as the command or its child lives.
HANG = "exec 3>{pipe}; (trap '' TERM; sleep 100) & sleep 0.2; pwd >&3; wait # {{out}}"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    files = {".gitignore": ".env\nindex/\n.venv/\n", "src/shop/__init__.py": "WORD = 'old'\n"}
    made = Repo(tmp_path / "my-app", files | {"main.py": MAIN.format("from shop import WORD as answer")})
    made.commit({"src/shop/__init__.py": "WORD = 'new'\n"})
    monkeypatch.chdir(made.root)
    return made


def answers(code=None, head=None, **settings):
    """With the package's edit undone, then with nothing undone, then undone again."""
    if code:
        Path("main.py").write_text(MAIN.format(code))
    change = read_change("main", head=head)
    edit = [hunk for hunk in change.hunks if "shop" in hunk.file]
    with Runner(Settings(**settings), change) as runner:
        return [runner.run([Row("Why?")], Side(undone=frozenset(undone))).rows[0].answer for undone in (edit, [], edit)]


def install(folder, repo, kind):
    venv.create(folder, symlinks=True)
    (libraries,) = folder.glob("lib/*/site-packages")
    (libraries / "library").mkdir()
    (libraries / "library/__init__.py").touch()
    (libraries / "__editable___shop_finder.py").write_text(FINDER.format(f"{repo.root}/src/shop/__init__.py"))
    line = "import __editable___shop_finder" if kind == "finder" else f"{repo.root}/src"
    (libraries / "shop.pth").write_text(f"{line}\n")
    return folder / "bin/python"


@pytest.mark.parametrize("kind", ["path", "finder"])
@pytest.mark.parametrize("way", ["inside", "large", "outside", "wrapped"])
def test_an_editable_install_imports_the_copy(repo, tmp_path, monkeypatch, kind, way):
    python = install(repo.root / ".venv" if way in ("inside", "large") else tmp_path / "env", repo, kind)
    monkeypatch.setattr(snapshot, "_MOST_LIBRARY_BYTES", 0 if way == "large" else 10**6)
    (tmp_path / "wrapper").write_text(f'exec {python} "$@"')
    start = {"outside": f"{python} -I", "wrapped": f"sh {tmp_path}/wrapper"}.get(way, ".venv/bin/python -I")
    repo.write({"main.py": MAIN.format("import library\nfrom shop import WORD as answer")})
    before = repo.snapshot()
    assert answers(run=f"{start} main.py {{out}}") == ["old", "new", "old"]
    assert repo.snapshot() == before


def test_paths_into_the_checkout_lead_to_the_copy(repo, monkeypatch):
    expected = ["old", "new", "old"]
    assert answers(run=f"PYTHONPATH={repo.root}/src {sys.executable} {repo.root}/main.py {{out}}") == expected
    assert answers(f"sys.path.insert(0, '{repo.root}/src')\nfrom shop import WORD as answer", run=RUN) == expected
    monkeypatch.setenv("PYTHONPATH", f"{repo.root}/src")
    assert answers("from shop import WORD as answer", run=RUN) == expected


def test_ignored_files_are_there_and_each_run_finds_them_as_they_were(repo):
    repo.write({".env": f"{repo.root}/index", "index/a": "built", "index/link": repo.root / "index/a"})
    code = """index = Path(Path('.env').read_text())
answer = (index / 'a').read_text(), sorted(os.listdir(index))
(index / 'link').write_text('spoilt'); (index / 'more').mkdir(); os.remove('.env')
os.system('git branch stray && git rm -q --cached main.py')"""
    repo.write({"main.py": MAIN.format(code)})
    before = repo.snapshot()
    assert answers(run=RUN) == ["('built', ['a', 'link'])"] * 3
    assert repo.snapshot() == before


def test_a_subfolder_is_the_working_folder_and_git_sees_the_copy(repo, monkeypatch):
    monkeypatch.chdir("src")
    code = "answer = Path(os.popen('git rev-parse --show-toplevel').read().strip(), 'src/shop/__init__.py').read_text()"
    assert [answer.split("'")[1] for answer in answers(code, run=RUN)] == ["old", "new", "old"]


def test_a_head_that_is_a_commit_leaves_out_later_edits(repo, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "src")
    repo.write({"src/shop/__init__.py": "WORD = 'later'\n"})
    assert answers(head="HEAD", run=RUN) == ["old", "new", "old"]


def test_a_target_runs_in_a_child_with_its_settings(repo):
    repo.write({"rag.py": "from src.shop import WORD\ndef ask(question, end): return WORD + end\n"})
    assert answers(target="rag:ask", set={"end": "!"}) == ["old!", "new!", "old!"]


def test_a_crash_shows_the_end_of_stderr_without_the_keys_in_dotenv(repo):
    repo.write({".env": "SHOP_API_KEY=Zx81kQ72mPa0\n"})
    with pytest.raises(Crashed, match=r'(?s)status 1.*File "main.py".*refused \*\*\*$'):
        answers("raise ValueError('refused ' + open('.env').read().split('=')[1])", run=RUN)


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def closes(stream):
    return bool(select.select([stream], [], [], 30)[0]) and not stream.read()


@pytest.mark.parametrize("stop", [False, True])
def test_a_hang_is_ended_with_its_children(repo, pipe, stop):
    settings = Settings(run=HANG.format(pipe=pipe), run_timeout=60 if stop else 1)
    with Runner(settings, read_change("main")) as runner, ThreadPoolExecutor() as pool:
        running = pool.submit(runner.run, [])
        with pipe.open() as stream:
            folder = Path(stream.readline().strip())
            if stop:
                runner.place.stop()
            assert closes(stream)
        with pytest.raises(Crashed, match="was stopped" if stop else "was ended after 1 s"):
            running.result()
    assert not folder.exists()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.usefixtures("default_signals")
def test_a_signal_ends_the_app_and_leaves_the_checkout_alone(repo, pipe, name):
    before = contents(repo.root)
    command = [sys.executable, "-m", "ragwhy", "regress", "--change", "main", "--run", HANG.format(pipe=pipe)]
    with subprocess.Popen(command) as process:
        with pipe.open() as stream:
            stream.readline()
            process.send_signal(signal.Signals[name])
            assert closes(stream)
        assert process.wait() == (-9 if name == "SIGKILL" else 2)
    assert contents(repo.root) == before
