"""The time that ragwhy adds around an app, while it finds and proves a fault in a checkout of 2 GB.

python -m tests.bench.overhead [--pace 1] [--node-modules 0]

The checkout has an ignored environment of 40,000 files and an ignored index, of 1 GB each. Setup and each run sleep in
place of real work, and log how long they took. All other time is ragwhy's. It needs 4 GB in the temporary folder.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from tests.change.repos import Repo
from tests.recorder.providers import providing

QUESTIONS, PACKAGES, FILES_IN_PACKAGE, MODULES = 40, 200, 200, 500
FILES = {
    ".gitignore": ".venv\nindex\nnode_modules\n",
    "settings.py": "CHUNK_SIZE = 200\n\n\nTOP_K = 3\n\n\nGREETING = 'Hello'\n",
    "clock.py": """import atexit, json, os, sys, time

started = time.monotonic()


def work(seconds):
    time.sleep(seconds * float(os.environ["PACE"]))


@atexit.register
def log():
    with open(os.environ["TIMES_LOG"], "a") as file:
        print(json.dumps([sys.argv[0], time.monotonic() - started, time.process_time()]), file=file)
""",
    "ingest.py": """import clock, json, os
from pathlib import Path
from settings import CHUNK_SIZE

clock.work(20)
Path("index").mkdir(exist_ok=True)
chunks = {path.name: path.read_text()[:CHUNK_SIZE] for path in Path("docs").glob("*.md")}
Path("index/chunks.json").write_text(json.dumps(chunks))
block = os.urandom(2**20)
for shard in range(4):
    with open(f"index/vectors{shard}.bin", "wb") as file:
        file.writelines([block] * 256)
""",
    "evaluate.py": """import clock, json, os, sys
from urllib.request import urlopen
from settings import GREETING, TOP_K

clock.work(3)
chunks = json.load(open("index/chunks.json"))
with open(sys.argv[1], "w") as out:
    for row in map(json.loads, open(sys.argv[2])):
        clock.work(0.25)
        ids = [name for name, text in chunks.items() if row["question"].split()[-1] in text.split()][:TOP_K]
        contexts = [chunks[name] for name in ids]
        request = {"model": "small", "messages": [{"role": "user", "content": f"{contexts} {row['question']}"}]}
        urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(request).encode()).read()
        print(json.dumps({**row, "answer": " ".join(contexts), "contexts": contexts, "context_ids": ids}), file=out)
""",
    "golden.jsonl": "".join(
        json.dumps({"question": f"Where is item{n}", "relevant_ids": [f"{n}.md"]}) + "\n" for n in range(QUESTIONS)
    ),
    **{f"docs/{n}.md": f"Shelf{n} in aisle{n} holds item{n}\n" for n in range(2000)},
    **{f"app/part{n}.py": f"def step{n}(value):\n    return value + {n}\n\n\n" * 100 for n in range(MODULES)},
}
COMMAND = ["investigate", "--change", "main", "--golden", "golden.jsonl", "--replay", "--json"]
COMMAND += ["--setup", ".venv/bin/python ingest.py", "--run", ".venv/bin/python evaluate.py {out} {questions}"]


def make_checkout(root, environment, node_modules):
    repo = Repo(root, FILES)
    venv.create(root / ".venv", symlinks=True)
    (libraries,) = root.glob(".venv/lib/*/site-packages")
    content = b"# A line of a library.\n" * 1100
    for package in range(PACKAGES):
        (libraries / f"package{package}-1.0.dist-info").mkdir()
        (folder := libraries / f"package{package}").mkdir()
        for module in range(FILES_IN_PACKAGE):
            (folder / f"module{module}.py").write_bytes(content)
    repo.write({f"node_modules/package{n // 50}/file{n}.js": "// A line.\n" * 300 for n in range(node_modules)})
    subprocess.run([sys.executable, "-B", "ingest.py"], cwd=root, env=environment | {"PACE": "0"}, check=True)
    repo.write({"settings.py": FILES["settings.py"].replace("200", "9").replace("= 3", "= 4").replace("Hello", "Hi")})
    os.sync()  # A real checkout was written long ago, and the disk is no longer busy with it.


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(root, environment):
    log = Path(environment["TIMES_LOG"])
    log.write_text("")
    started, cpu_before = time.monotonic(), children_cpu()
    result = subprocess.run([sys.executable, "-m", "ragwhy", *COMMAND], cwd=root, env=environment, capture_output=True)
    seconds, cpu = time.monotonic() - started, children_cpu() - cpu_before
    assert b'"confirmed"' in result.stdout, result.stderr.decode()
    scripts, app_seconds, app_cpu = zip(*map(json.loads, log.read_text().splitlines()), strict=True)
    app, added = sum(app_seconds), seconds - sum(app_seconds)
    print(f"the app: {app:.1f} s in {scripts.count('ingest.py')} setups and {scripts.count('evaluate.py')} runs")
    print(f"ragwhy: {added:.1f} s, or {added / app:.1%} of that, with {cpu - sum(app_cpu):.1f} s of CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pace", default="1", help="Multiplies the app's sleeps: 20 s to set up, and 13 s to answer.")
    parser.add_argument("--node-modules", type=int, default=0, help="Adds this many files, which are all copied.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, providing() as provider:
        variables = os.environ | {"PACE": options.pace, "TIMES_LOG": f"{folder}/times.log"}
        variables["OPENAI_BASE_URL"] = provider.url
        make_checkout(Path(folder, "app"), variables, options.node_modules)
        measure(Path(folder, "app"), variables)
