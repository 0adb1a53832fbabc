"""What plugins implement, and what they are handed. Nothing here imports torch until it is called."""
