"""What the tasks of several modalities share."""
