"""Each language's source as a tree of Python's `ast` nodes, so that one walk reads them all."""
