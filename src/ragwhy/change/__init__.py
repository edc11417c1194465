"""The git change under test: its hunks, which of them are suspects, and its files with some hunks undone."""
