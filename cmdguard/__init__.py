"""cmdguard."""
