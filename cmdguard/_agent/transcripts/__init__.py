"""The calls that hosts have kept on disk, and what cmdguard would have said of them: `cmdguard trial`."""
