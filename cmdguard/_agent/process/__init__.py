"""The process that answers a host."""
