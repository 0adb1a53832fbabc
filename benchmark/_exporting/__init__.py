"""Writing trials out for methods that run in another environment."""
