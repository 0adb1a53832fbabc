"""Where texts and pretrained weights come from."""
