"""The audit log. docs/audit.md describes its format."""
