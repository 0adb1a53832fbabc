"""From a method's maps to per-sample scores, and from those to summaries."""
