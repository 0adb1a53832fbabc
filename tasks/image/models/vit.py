"""A small instance of torchvision's vision transformer."""

from torchvision.models import VisionTransformer


def small_vit(classes: int, side: int, patch: int, layers: int) -> VisionTransformer:
    return VisionTransformer(side, patch, layers, num_heads=4, hidden_dim=64, mlp_dim=128, num_classes=classes)
