"""Where the reference models and the published scores are.

`scripts/train_reference_models.py` makes the first, and `scripts/ship_scores.py` the second.
"""

from pathlib import Path

REFERENCE_MODELS = Path(__file__).parent / "reference_models"
PUBLISHED_SCORES = Path(__file__).parent / "published_scores"
