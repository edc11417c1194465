from ragwhy.change.git import read_change
from ragwhy.investigator.suspects import as_suspects
from tests.change.repos import Repo


def test_a_secret_is_masked_when_its_name_is_above_the_hunk(tmp_path):
    config = '{\n  "password":\n    "%s"\n}\n'
    repo = Repo(tmp_path / "app", {"config.json": config % "old-Xk29-tr0ub4dor"})
    repo.write({"config.json": config % "new-Qm71-c0rrecth0rse"})
    (suspect,) = as_suspects(read_change("HEAD", repo.root).hunks, "")
    assert suspect.removed == suspect.added == ['    "***"']
