"""A front end for each shell, and a scanner for each language that a command may carry inside it."""
