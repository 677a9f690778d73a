"""What a grammar cannot say. A handler's module is imported when its program is met."""
