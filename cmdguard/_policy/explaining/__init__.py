"""From a stop to what the model reads. No verdict hangs on any of this."""
