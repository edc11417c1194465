"""When undoing some hunks crashes the app, guesses from the text which other hunks must be undone with them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import TypeVar

from ragwhy.change.hunks import GitChange, Hunk
from ragwhy.change.names import Names, module_name, names_in, names_of

T = TypeVar("T")
_PLACE = re.compile(r"([^\s\"'():]+\.\w+)(?:\", line |:)(\d+)")


def wider_sets(change: GitChange, undone: frozenset[Hunk], error: str) -> list[frozenset[Hunk]]:
    """For a set that crashed with this error, up to three larger sets that may run, the smallest first."""
    names = _names(change)
    places = list(_places(change, error))
    loaded = _loaded(change, {file for file, _ in places})
    in_message = names_in(_message(error))
    at_crash = {hunk for hunk in change.hunks for file, line in places if _is_at(hunk, file, line, undone)}

    @cache
    def needs(hunk: Hunk) -> dict[Hunk, set[str]]:
        """The hunks that must be undone with this one, each with the names that tie them."""
        return {other: ties for other in names if (ties := _ties(names[hunk], names[other], hunk.file == other.file))}

    def closure(hunks: Iterable[Hunk], counts: Callable[[Hunk], bool] = lambda _: True) -> frozenset[Hunk]:
        return _reachable(hunks, lambda hunk: filter(counts, needs(hunk)))

    needed = {other for hunk in undone for other in needs(hunk)} - undone
    blamed = {other for hunk in undone for other, ties in needs(hunk).items() if ties & in_message} - undone
    undone_names = {name for hunk in undone for name in names[hunk].changed}
    named = {hunk for hunk in change.hunks if names[hunk].changed & in_message & undone_names} - undone
    related = {hunk for hunk in at_crash if names[hunk].changed & undone_names} - undone
    commits = {hunk.commit for hunk in undone}
    same_commit = {hunk for hunk in change.hunks if hunk.commit in commits}

    likeliest = blamed or needed or named or related or at_crash
    close = closure(undone | likeliest)
    guesses = [
        undone | closure(filter(loaded, likeliest), loaded),
        closure(undone | set(filter(loaded, likeliest | named | related)), loaded),
        close,
        closure(close | named | at_crash),
    ]
    last = closure(close | same_commit)
    wider = sorted(dict.fromkeys(guess for guess in guesses if guess not in (undone, last)), key=len)
    return sorted([*wider[:2], last] if last != undone else wider[:3], key=len)


@lru_cache(maxsize=1)
def _names(change: GitChange) -> dict[Hunk, Names]:
    return {hunk: names_of(change, hunk) for hunk in change.hunks}


def _ties(undone: Names, other: Names, same_file: bool) -> set[str]:
    """The names that `other` may break on if `undone` alone is undone: lost definitions and changed signatures."""
    names = undone.new.supplies(other.new, same_file) | other.old.supplies(undone.old, same_file)
    return names | (undone.signatures & other.calls) | (undone.calls & other.signatures)


def _reachable(start: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> frozenset[T]:
    reached = latest = frozenset(start)
    while latest := frozenset(other for node in latest for other in neighbours(node)) - reached:
        reached |= latest
    return reached


def _message(error: str) -> str:
    """What a crash says, without its stack, whose lines name places or are indented."""
    return "\n".join(line for line in error.splitlines() if not line[:1].isspace()) or error


def _places(change: GitChange, error: str) -> Iterator[tuple[str, int]]:
    """The repository's files and lines in a crash's text, wherever the copy was and whatever has moved since."""
    files = {file: file for file in change.files()} | {hunk.old_file: hunk.file for hunk in change.hunks}
    for path, line in _PLACE.findall(error):
        parts = path.replace("\\", "/").split("/")
        endings = ("/".join(parts[cut:]) for cut in range(len(parts)))
        if file := next((files[ending] for ending in endings if ending in files), None):
            yield file, int(line)


def _is_at(hunk: Hunk, file: str, line: int, undone: frozenset[Hunk]) -> bool:
    if hunk.file != file or hunk.action == "moved":
        return False
    shift = sum(len(h.removed) - len(h.added) for h in undone if h.file == file and h.number < hunk.number)
    return hunk.start <= line - shift <= hunk.end


def _loaded(change: GitChange, on_stack: set[str]) -> Callable[[Hunk], bool]:
    """A predicate for whether the app may load a hunk's file. Tests and scripts use the names too, but never run."""
    languages = {PurePosixPath(file).suffix for file in on_stack}
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    restorable: defaultdict[str, list[str]] = defaultdict(list)
    for file in change.files():
        by_name[module_name(file)].add(file)
    for hunk in change.hunks:
        by_name[module_name(hunk.old_file)].add(hunk.file)
        restorable[hunk.file] += hunk.removed

    def imported_by(file: str) -> Iterator[str]:
        words = re.findall(r"[\w-]+", "\n".join([change.text(file) or "", *restorable[file]]))
        mentioned = (other for word in by_name.keys() & words for other in by_name[word])
        return (other for other in mentioned if PurePosixPath(other).suffix in languages)

    reached = _reachable(on_stack, imported_by)
    return lambda hunk: hunk.file in reached or PurePosixPath(hunk.file).suffix not in languages
