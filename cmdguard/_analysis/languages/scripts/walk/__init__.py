"""One walk over a script in any language, which finds its calls and settles their arguments.

The walker is built up one job at a time: `scopes` (names), `flow` (branches), `loops`, `functions`,
`calls` and `walker` (the other expressions). What a library call means is in `names`, and is done by
`pure`, `library` and `stores`.
"""
