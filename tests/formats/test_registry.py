"""A format is one new module. Each test starts a process, so that nothing stays registered."""

import subprocess
import sys

import pytest

FILE_TYPE = """
from ragwhy.formats.registry import FileType
from ragwhy.formats.source import Document

@FileType({})
def read(source, columns):
    return Document([("line 1", dict(question="Why?"))])
"""


def python(folder, code):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("package", "module", "content"),
    [
        ("ragwhy.formats", FILE_TYPE.format('suffixes=(".new",)'), b"text"),
        ("ragwhy.formats", FILE_TYPE.format('magic=(b"NEW",)'), b"NEW\xff"),
    ],
    ids=["suffix", "magic"],
)
def test_a_new_module_adds_a_format(tmp_path, package, module, content):
    (tmp_path / "added.py").write_text(module)
    (tmp_path / "run.new").write_bytes(content)
    code = f"import {package}; {package}.__path__.append('.'); print(ragwhy.formats.load('run.new').rows[0].question)"
    assert python(tmp_path, code) == "Why?\n"


def test_jsonl_imports_no_tool(tmp_path):
    (tmp_path / "run.jsonl").write_text('{"question": "a"}\n{"question": "b"}\n')
    code = "import sys; from ragwhy.formats import load; load('run.jsonl'); print(*sys.modules)"
    assert "ragwhy.formats.tools." not in python(tmp_path, code)
