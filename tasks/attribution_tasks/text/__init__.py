"""Text tasks. Their definitions import no torch, so that the cache answers quickly."""
