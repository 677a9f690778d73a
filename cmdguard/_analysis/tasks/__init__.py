"""Task runners, each with the reader of its files. The hook asks for some tasks, and the linter for all."""
