"""Checks of a repository: the linter, and the backstop for changes."""
