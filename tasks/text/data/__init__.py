"""Modified texts."""
