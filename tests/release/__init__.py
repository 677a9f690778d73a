"""What release 0.1.0 wrote and promised still holds. data/release-0.1.0 keeps it, and never changes."""
