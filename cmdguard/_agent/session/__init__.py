"""What a session's past decides: whose work a file is, and what becomes of a stop."""
