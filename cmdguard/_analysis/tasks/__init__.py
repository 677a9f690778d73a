"""Readers for the files of task runners. The hook asks one for some tasks, and the linter for all of them."""
