"""A text's own sentences as its parts, for text models that are used as they are."""
