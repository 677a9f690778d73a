"""What each release wrote still works. data/release-* keep it, and never change."""
