"""Collages of photographs, for image models that are used as they are."""
