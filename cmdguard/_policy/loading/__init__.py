"""From policy files and the built-in rules to a compiled policy."""
