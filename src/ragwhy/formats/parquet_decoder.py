"""A script that turns the Parquet on its input into pickled messages on its output.

Each is a batch's size and columns. The last is None, or the reason for a failure. It imports nothing of ragwhy's,
so that it starts quickly.
"""

import pickle
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any


def _decode(data: bytes) -> str | None:
    try:
        from arro3.io import read_parquet

        for batch in read_parquet(BytesIO(data)):
            _send((batch.nbytes, {name: _plain(batch.column(name).to_pylist()) for name in batch.column_names}))
    except BaseException as error:  # The library raises bare exceptions, and a panic is not even an Exception.
        return str(error)
    return None


def _send(message: object) -> None:
    sys.stdout.buffer.write(pickle.dumps(message))


def _plain(value: Any) -> Any:
    """The value in JSON's types."""
    match value:
        case str() | float() | int() | None:
            return value
        case [tuple(), *_]:  # A map comes as pairs.
            return {str(name): _plain(item) for name, item in value}
        case list():
            return list(map(_plain, value))
        case dict():
            return {name: _plain(item) for name, item in value.items()}
        case bytes():
            return value.decode(errors="replace")
        case Decimal():
            return float(value)
        case timedelta():
            return f"{value.total_seconds()} s"
        case date() | time():
            return value.isoformat()
    return str(value)


if __name__ == "__main__":
    _send(_decode(sys.stdin.buffer.read()))
