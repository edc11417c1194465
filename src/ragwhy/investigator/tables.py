"""The paired rows as SQLite tables in memory, which an agent's query can only read."""

import json
import sqlite3
import time
from contextlib import closing
from typing import Any, NamedTuple

import regex
from pydantic_ai import ModelRetry

from ragwhy.core.secrets import public
from ragwhy.evidence.case import Case

SECONDS = 10  # A model may write a query or a pattern that never ends.
MAX_VALUE_BYTES = 10_000_000  # The most bytes in one value.
COLUMNS = {
    "questions": "row, question, tags, reference",
    "outputs": "row, run, answer, error, latency, tokens",
    "passages": "row, run, rank, id, text",
    "calls": "row, run, number, kind, model, parameters, instructions, prompt, reply, tool_calls, finish, error",
    "scores": "row, metric, baseline, head",
    "losses": "row, retrieval, generation",
}
SCHEMA = (
    f"The SQLite tables: {'; '.join(f'{table}({columns})' for table, columns in COLUMNS.items())}. "
    "run is 'baseline' or 'head'. A loss is positive where the head is worse. REGEXP ignores letter case."
)
_READ_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class Selection(NamedTuple):
    columns: list[str]
    records: list[tuple[Any, ...]]
    tables: set[str]  # The tables that the query read.


def select(case: Case, sql: str, limit: int, first_row: int = 1, swapped: bool = False) -> Selection:
    """Each query gets a database of its own, with the rows numbered from `first_row`, and the runs swapped if asked."""
    with closing(sqlite3.connect(":memory:")) as database:
        for table, records in case.once(_records).items():
            columns = COLUMNS[table]
            database.execute(f"CREATE TABLE {table} ({columns})")
            database.executemany(f"INSERT INTO {table} VALUES (? + {first_row}{', ?' * columns.count(',')})", records)
            if swapped and "run" in columns:
                database.execute(f"UPDATE {table} SET run = CASE run WHEN 'head' THEN 'baseline' ELSE 'head' END")
            database.execute(f"CREATE INDEX {table}_by_row ON {table} (row)")
        tables_read, deadline = set[str](), time.monotonic() + SECONDS

        def authorize(action: int, table: str | None, *_: str | None) -> int:
            if action == sqlite3.SQLITE_READ and table:
                tables_read.add(table.lower())
            return sqlite3.SQLITE_OK if action in _READ_ACTIONS else sqlite3.SQLITE_DENY

        def matches(pattern: str, text: str | None) -> bool:
            return bool(regex.search(f"(?is){pattern}", text or "", timeout=max(deadline - time.monotonic(), 1e-6)))

        database.create_function("regexp", 2, matches)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        database.set_progress_handler(lambda: time.monotonic() > deadline, 100)
        database.set_authorizer(authorize)
        try:
            cursor = database.execute(sql)
            return Selection([name for name, *_ in cursor.description or ()], cursor.fetchmany(limit), tables_read)
        except (sqlite3.Error, ValueError) as error:
            raise ModelRetry(f"The query failed: {error}. Give one SELECT that ends within {SECONDS} s.") from None


def _records(case: Case) -> dict[str, list[tuple[Any, ...]]]:
    tables: dict[str, list[tuple[Any, ...]]] = {table: [] for table in COLUMNS}
    for pair in case.pairs:
        index, asked = pair.index, pair.before
        tables["questions"].append((index, asked.question, ", ".join(asked.tags), asked.reference))
        tables["losses"].append((index, pair.retrieval_loss, pair.answer_loss))
        for run, row, passages in (("baseline", pair.before, pair.old), ("head", pair.after, pair.new)):
            tables["outputs"].append((index, run, row.answer, row.error, row.latency, row.tokens))
            ids = dict(enumerate(row.context_ids or (), 1))
            tables["passages"] += [(index, run, rank, ids.get(rank), text) for rank, text in enumerate(passages, 1)]
            for number, call in enumerate(public(row.calls), 1):
                sent = call.kind, call.model, json.dumps(call.parameters, default=str), call.instructions, call.prompt
                received = call.reply, "\n".join(call.tool_calls), call.finish, call.error
                tables["calls"].append((index, run, number, *sent, *received))
    for name in sorted(case.baseline.values.keys() & case.head.values.keys()):
        scores = zip(case.baseline.values[name][case.partners].tolist(), case.head.values[name].tolist(), strict=True)
        tables["scores"] += [(index, name, *both) for index, both in enumerate(scores)]
    return public(tables)  # A query could spell out a secret letter by letter, so masking its result would be too late.
