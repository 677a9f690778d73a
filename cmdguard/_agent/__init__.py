"""All that happens around one call of an agent."""
