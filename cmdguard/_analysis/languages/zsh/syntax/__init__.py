"""zsh text to the same tree as bash's. `commands.ZshReader` is the reader to give to `parse`."""
