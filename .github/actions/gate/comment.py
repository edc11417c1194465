"""Keeps one comment on the pull request up to date, and offers the fix as a suggested change."""

import json
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from urllib.parse import quote

import httpx2
import msgspec

from ragwhy.core.secrets import public
from ragwhy.investigator import Investigation
from ragwhy.investigator.results import Fix
from ragwhy.reports import patches
from ragwhy.reports.markdown import fenced, text

env = os.environ
pull = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
marker = f"<!-- ragwhy:{quote(env['GATE_NAME']).replace('-', '%2D')} -->"
repository = f"/repos/{env['GITHUB_REPOSITORY']}"


def all_pages(github: httpx2.Client, path: str) -> Iterator[dict]:
    for page in count(1):
        items = github.get(path, params={"per_page": 100, "page": page}).raise_for_status().json()
        yield from items
        if len(items) < 100:
            return


def our_comments(github: httpx2.Client, path: str) -> Iterator[dict]:
    # Anyone can write the marker, so the author must be a bot or the token's own user.
    user = github.get("/user")
    me = user.json().get("login") if user.is_success else None
    for comment in all_pages(github, path):
        if comment["body"].startswith(marker) and (comment["user"]["type"] == "Bot" or comment["user"]["login"] == me):
            yield comment


def post_report(github: httpx2.Client) -> None:
    body = {"body": f"{marker}\n{Path(env['GATE_FOLDER'], 'report.md').read_text(encoding='utf-8')}"}
    comments = f"{repository}/issues/{pull['number']}/comments"
    if earlier := next(our_comments(github, comments), None):
        github.patch(f"{repository}/issues/comments/{earlier['id']}", json=body).raise_for_status()
    else:
        github.post(comments, json=body).raise_for_status()


def tested_fix() -> Fix | None:
    result = Path(env["GATE_RESULT"])
    return msgspec.json.decode(result.read_bytes(), type=Investigation).fix if result.is_file() else None


def suggest(github: httpx2.Client, fix: Fix) -> None:
    """GitHub takes a suggestion only for consecutive lines within one hunk of the pull request's diff."""
    if not (patches.can_be_quoted(fix.diff) and (path := patches.only_file(fix.diff))):
        return
    request, commit = f"{repository}/pulls/{pull['number']}", pull["head"]["sha"]
    # A file that is binary or very large is listed without its patch.
    proposed = {file["filename"]: file.get("patch", "") for file in all_pages(github, f"{request}/files")}
    if not (change := patches.suggestion(fix.diff, proposed.get(path, ""))):
        return
    if github.get(request).raise_for_status().json()["head"]["sha"] != commit:
        return  # There has been a newer push, so the listed files are not this commit's. That push gets its own run.
    block = fenced("".join(f"{line}\n" for line in change.lines), "suggestion")
    for earlier in our_comments(github, f"{request}/comments"):
        if (earlier["path"], earlier.get("line")) == (path, change.end) and earlier["body"].endswith(block):
            return
    comment = {
        "body": f"{marker}\n**Fix:** {text(public(fix.summary))}\n\n{block}",
        "commit_id": commit,
        "path": path,
        "line": change.end,
        "side": "RIGHT",
    }
    if change.start < change.end:
        comment |= {"start_line": change.start, "start_side": "RIGHT"}
    github.post(f"{request}/comments", json=comment).raise_for_status()


def main() -> None:
    if not pull or (pull["head"].get("repo") or {}).get("full_name") != env["GITHUB_REPOSITORY"]:
        print("No comment: this is not a pull request from this repository. The report is in the job summary.")
        return
    headers = {"Authorization": f"Bearer {env['GATE_TOKEN']}"}
    with httpx2.Client(base_url=env["GITHUB_API_URL"], headers=headers, timeout=30) as github:
        try:
            post_report(github)
        except httpx2.HTTPError as error:
            print(f"::warning::No comment ({type(error).__name__}). The job needs `pull-requests: write`.")
            return
        try:
            if fix := tested_fix():
                suggest(github, fix)
        except httpx2.HTTPError as error:
            print(f"::warning::No suggested change ({type(error).__name__}). The patch is in the job's artifact.")


main()
