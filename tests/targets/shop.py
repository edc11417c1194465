"""A small app as people have them: an ingest script, an index that git ignores, and a pinned package."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from tests.change.repos import Repo

PYTHON = shlex.quote(sys.executable)
SETUP = f"{PYTHON} ingest.py"
RUN = f"{PYTHON} evaluate.py {{out}} {{questions}}"
QUESTIONS = 16
FILES = {
    ".gitignore": "index\n.env\n.venv\n*.log\n",
    "README.md": "A shop.\n",
    "requirements.txt": "splitter==1.0\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\ndependencies = [\n    "ranker==1.0",\n]\n\n'
    "[tool.ruff]\nline-length = 100\n",
    "settings.py": 'INDEX = "index/chunks.jsonl"\n\nCHUNK_SIZE = 200\n\nTOP_K = 3\n',
    "ingest.py": """import json
from pathlib import Path

from settings import CHUNK_SIZE, INDEX


def build():
    Path(INDEX).parent.mkdir(exist_ok=True)
    with open(INDEX, "w") as index:
        for path in sorted(Path("docs").glob("*.md")):
            text = path.read_text()[:CHUNK_SIZE]
            index.write(json.dumps({"id": path.name, "text": text}) + "\\n")


if __name__ == "__main__":
    build()
""",
    "rag.py": """import json
import os

from settings import INDEX, TOP_K


def ask(question):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write("q")
    chunks = [json.loads(line) for line in open(INDEX)]
    found = [chunk for chunk in chunks if question.split()[-1] in chunk["text"].split()][:TOP_K]
    return {"answer": found[0]["text"] if found else "Sorry.", "contexts": found}
""",
    "evaluate.py": """import json, sys
import rag

with open(sys.argv[1], "w") as out:
    for row in map(json.loads, open(sys.argv[2])):
        reply = rag.ask(row["question"])
        reply["context_ids"] = [chunk["id"] for chunk in reply["contexts"]]
        print(json.dumps({**row, **reply}), file=out, flush=True)
""",
    "golden.jsonl": "".join(
        json.dumps({"question": f"Where is item{n}", "relevant_ids": [f"{n}.md"]}) + "\n" for n in range(QUESTIONS)
    ),
    "ragwhy.toml": 'golden = "golden.jsonl"\ntarget = "rag:ask"\n',
    **{f"docs/{n}.md": f"Shelf{n} in aisle{n} holds item{n}\n" for n in range(QUESTIONS)},
}
BAD_CHUNKS = ("settings.py", "CHUNK_SIZE = 200", "CHUNK_SIZE = 9")
BAD_SEARCH = ("settings.py", "TOP_K = 3", "TOP_K = 0")
HARMLESS = ("settings.py", "TOP_K = 3", "TOP_K = 4")


class Shop(Repo):
    def __init__(self, root):
        super().__init__(root, FILES)
        self.calls = self.root.parent / "calls.log"
        self.ingest()

    def ingest(self):
        subprocess.run([sys.executable, "-B", "ingest.py"], cwd=self.root, check=True)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def settle(self, files=None):
        """Make the working tree, with these files, the base of the change."""
        self.commit(files or {})
        self.git("branch", "-f", "main")

    def asked(self):
        """The number of questions since the last look."""
        count = len(self.calls.read_text())
        self.calls.write_text("")
        return count


def contents(folder):
    """Every file's bytes and time, apart from ragwhy's own and the logs."""
    files = (path for path in Path(folder).rglob("*") if ".ragwhy" not in path.parts and path.suffix != ".log")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files if path.is_file()}
