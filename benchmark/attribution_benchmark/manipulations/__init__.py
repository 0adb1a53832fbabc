"""What a manipulation of each built-in modality implements."""
