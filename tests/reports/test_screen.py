import pytest

from ragwhy.reports.screen import Screen


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    monkeypatch.setenv("COLUMNS", "12")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", [""]),
        ("one two three four", ["  one two", "  three four"]),
        ("a\n\n b", ["  a", "", "   b"]),
        ("x" * 13, ["  " + "x" * 10, "  xxx"]),
        ("语" * 7, ["  " + "语" * 5, "  语语"]),
        ("123456789 ::error::", ["  123456789", "  : :error::"]),
    ],
)
def test_text_is_wrapped_by_its_width_on_the_screen(capsys, text, rows):
    Screen().line(text, indent=2)
    assert capsys.readouterr().out.splitlines() == rows


def test_a_table_aligns_figures_beside_wide_characters(capsys):
    Screen().table(["tag", "n", ""], [(["语语", "10", "ok"], "red")])
    assert capsys.readouterr().out.splitlines() == ["tag   n", "语语 10 ok"]


def test_colour_takes_no_width_and_can_be_turned_off(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    Screen().line(("FAIL", "bold red"), " so far")
    monkeypatch.setenv("NO_COLOR", "1")
    Screen().line(("FAIL", "bold red"))
    assert capsys.readouterr().out == "\x1b[1;31mFAIL\x1b[0m so far\nFAIL\n"
