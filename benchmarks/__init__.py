"""The benchmark suite: `python -m benchmarks`. Commands are only ever judged, never run."""
