from tests.cli.reference import PAGE, render


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == render(), "Remake it: python -m tests.cli.reference"
