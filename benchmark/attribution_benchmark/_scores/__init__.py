"""From maps to numbers: metrics, statistics and standings."""
