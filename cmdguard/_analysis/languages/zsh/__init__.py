"""zsh as a dialect of the bash front end. It is imported only when zsh is met.

`syntax.py` reads zsh into bash's tree. The rest is where zsh evaluates that tree in its own way, and
`running.py` hands it to bash's evaluation as a `Dialect`. docs/shells.md lists the differences.
"""
