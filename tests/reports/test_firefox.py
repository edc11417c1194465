"""The page in a second browser engine."""

from tests.browser import PHONE, firefox
from tests.support import EXAMPLES, cli


def test_the_page_of_a_fix_shows_and_its_script_runs(tmp_path):
    assert cli("trace", EXAMPLES / "workflow.trace.json", "--report", "page.html").exit_code == 0
    with firefox(tmp_path / "profile", (tmp_path / "page.html").as_uri()) as evaluate:
        assert evaluate("document.querySelector('h1').innerText").startswith("FAIL")
        assert 'startswith("draft")' in evaluate("document.querySelector('.patch').innerText")
        assert evaluate("document.querySelectorAll('.open').length") == 20
        evaluate("document.querySelector('.open').click()")
        assert "lost" in evaluate("document.querySelector('.detail').innerText")
        assert evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
