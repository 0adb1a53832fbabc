"""Where the reference models are. `scripts/train_reference_models.py` makes them."""

from pathlib import Path

REFERENCE_MODELS = Path(__file__).parent / "reference_models"
