"""What a file is to the app, going by its path."""

import re
from typing import Literal

Role = Literal["code", "config", "prompt", "pins", "golden", "data", "docs", "tests", "tooling"]

_CODE = r"\.(?:py|ipynb|[cm]?[jt]sx?|go|rs|java|kt|scala|cs|rb|php|swift|exs?|sh|sql|c|cc|cpp|h|vue|svelte)$"
_RULES: dict[Role, str] = {
    "pins": r"(?:^|/)(?:(?:requirements|constraints)[^/]*(?:/[^/]*)?\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)"
    r"|pipfile|package(?:-lock)?\.json|pnpm-lock\.yaml|go\.(?:mod|sum)|cargo\.toml|pom\.xml|gemfile|environment\.ya?ml"
    r"|[^/]*\.(?:lock|csproj|gradle))$",
    "tooling": r"(?:^|/)(?:\.(?:github|circleci|vscode|idea)/|\.(?:git|docker|editor|pre-commit|prettier|eslint|flake)"
    r"[^/]*$|(?:makefile|codeowners|(?:ruff|mypy|tox|pytest|mkdocs|tsconfig)\.\w+)$)",
    "tests": rf"(?:(?:^|/)(?:(?:tests?|__tests__|spec)/.*|test_[^/]*|conftest)|[._](?:test|spec)){_CODE}",
    "code": _CODE,
    "docs": r"(?:^|/)(?:readme|changelog|changes|contributing|license|notice|authors|code_of_conduct)(?:\.[\w.-]+)?$",
    "prompt": r"(?:^|[/_.-])prompts?[/_.-]|(?:^|/)(?:templates/|(?:system|instructions?|persona|template)\.\w+$)"
    r"|\.(?:j2|jinja2?|prompty?|hbs|mustache|tmpl|tpl|liquid)$",
    "golden": r"(?:^|[/_.-])(?:gold(?:en)?s?|test_?set|eval\w*|qrels|ground_?truth|questions)(?:[/_.-].*)?"
    r"\.(?:jsonl?|csv|tsv|parquet|xlsx)$|(?:golden|test_?set)[^/]*\.ya?ml$",
    "config": r"\.(?:ya?ml|toml|ini|cfg|conf|properties|tf|env)$|(?:^|/)(?:\.env|dockerfile|modelfile)[^/]*$"
    r"|(?:conf|settings|params|options|pipeline|flow|default)[^.]*(?:\.\w+)?\.json[c5]?$|^[^/]*\.json$",
}
_PATTERNS = {role: re.compile(rule) for role, rule in _RULES.items()}


def role_of(path: str) -> Role:
    """A file that matches no pattern is data, even Markdown, since only the runs show whether the app indexes it."""
    lowered = path.lower()
    return next((role for role, rule in _PATTERNS.items() if rule.search(lowered)), "data")
