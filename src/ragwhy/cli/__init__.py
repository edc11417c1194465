"""The command line: parse, call the API, print."""

from ragwhy.cli.app import main

__all__ = ["main"]
