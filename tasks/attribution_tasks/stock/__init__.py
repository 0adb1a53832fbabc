"""Models that are used as they are. Their truth is measured on inputs that are made of natural parts."""
