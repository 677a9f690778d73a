"""From the effects of an action to findings."""
