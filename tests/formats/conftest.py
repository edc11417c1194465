import csv
import io
import json

import pytest

from ragwhy.formats import load


def as_csv(records, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(records[0]), **dialect)
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue()


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Load text or bytes as a file of the given name; keywords are the `--map`."""
    folder = tmp_path_factory.mktemp("formats")

    def read(content, name="run.csv", **columns):
        path = folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, columns)

    return read


@pytest.fixture(scope="session", params=[("run.csv", as_csv), ("run.jsonl", as_jsonl)], ids=["csv", "jsonl"])
def rows(request, read):
    """Load records through each format in turn."""
    name, write = request.param
    return lambda *records, **columns: read(write(records), name, **columns).rows
