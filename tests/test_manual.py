"""The manual is short, its links lead somewhere, its examples are real, and it leaves no command or setting out."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import ragwhy
from ragwhy.core.settings import Settings
from tests.support import EXAMPLES, ROOT, cli

README = ROOT / "README.md"
DOCS = ROOT / "docs"
PAGES = sorted(DOCS.glob("*.md"))
SAMPLES = "tests/formats/tools/samples"
# The blocks that show a command with its output, where the command reads a file of this repository.
SESSIONS = [
    block
    for page in PAGES
    for block in re.findall(r"(?ms)^```text\n(\$ .*?)^```", page.read_text("utf-8"))
    if "traces/examples" in block or SAMPLES in block
]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_pages_that_the_code_names_exist():
    files = [*(ROOT / "src").rglob("*.py"), *(ROOT / "src/ragwhy/api/templates").iterdir()]
    files += (ROOT / ".github/actions/gate").glob("*.*")
    named = {link for file in files for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text("utf-8"))}
    assert named and [link for link in named if not resolves(link, README)] == []


def test_the_readme_leads_to_every_page():
    assert {page.name for page in PAGES} <= {Path(link).name for link in links(README)}


def test_the_readme_lists_every_command():
    commands = re.findall(r"(?m)^    (ragwhy \w+)", prose(DOCS / "cli.md"))
    assert commands and [command for command in commands if f"`{command}" not in prose(README)] == []


def test_every_setting_is_a_shared_flag_or_is_listed():
    flags = re.findall(r"(?m)^\| `--([\w-]+)", prose(DOCS / "cli.md").partition("## Shared flags")[2])
    others = re.findall(r"(?m)^\| `(\w+)`", prose(DOCS / "settings.md"))
    assert {flag.replace("-", "_") for flag in flags} | set(others) == set(Settings.__struct_fields__)


def test_the_manual_has_at_most_14000_words():
    written = [page for page in (README, *PAGES) if page.name != "cli.md"]
    assert sum(len(page.read_text("utf-8").split()) for page in written) <= 14_000


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.split()[2])
def test_a_command_prints_what_the_manual_shows(session):
    shutil.copytree(EXAMPLES, "traces/examples")
    shutil.copytree(ROOT / SAMPLES, SAMPLES)
    for step in session.split("$ ragwhy ")[1:]:
        command, _, shown = step.partition("\n")
        printed = " ".join(cli(*shlex.split(command)).output.split())
        assert [part for part in shown.split("…") if " ".join(part.split()) not in printed] == []


def test_every_listed_column_name_is_read_as_its_field():
    values = dict.fromkeys(("context_ids", "relevant_ids"), ("refunds.md",))
    values |= {"answerable": False, "abstained": True, "latency": 2, "tokens": 2, "cost": 2}
    listed = re.findall(r"(?m)^\| `(\w+)` \|.*\| ([^|;]+)", prose(DOCS / "formats.md"))
    assert len(listed) > 10
    for field, names in listed:
        for name in re.findall(r"`(\w+)`", names):
            row = {name: values.get(field, "Seven days.")} | ({} if field == "question" else {"question": "How long?"})
            Path("run.jsonl").write_text(json.dumps(row), encoding="utf-8")
            assert ragwhy.load("run.jsonl").columns.get(field) == name
