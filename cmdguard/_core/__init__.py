"""Values, the shared types, places and text. Nothing here knows a program, a rule or a host."""
