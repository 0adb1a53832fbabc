"""Write the list by which a copy of the standard birds is recognised. Every shared board on birds rests on it."""

import argparse
from pathlib import Path

import numpy as np

from attribution_tasks.image.sources.birds import CUB
from attribution_tasks.image.sources.decode import decode
from attribution_tasks.image.sources.standard_birds import FINGERPRINTS, appearance, name_digest

SPECIES = {f"species {number}": number for number in range(1, 51)}
ALIKE, NEAR = 0.95, 12
"""Two thumbnails show one photograph if they correlate by more than this, and differ by fewer grey levels."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cub", type=Path, help="the folder of CUB-200-2011")
    photos = [photo for photo in CUB.photos(parser.parse_args().cub) if photo.category in SPECIES]
    photos.sort(key=lambda photo: (SPECIES[photo.category], photo.path.name))
    thumbnails = np.stack([decode(photo, 16).ravel() for photo in photos]).astype(float)
    alike = zip(*np.nonzero(np.triu(np.corrcoef(thumbnails), 1) > ALIKE), strict=True)
    repeats = {int(b) for a, b in alike if np.sqrt(np.mean((thumbnails[a] - thumbnails[b]) ** 2)) < NEAR}
    kept = {photo: appearance(photo.path) for at, photo in enumerate(photos) if at not in repeats}
    lines = [
        f"{SPECIES[photo.category]},{name_digest(photo.path)},{bytes(map(round, seen.colour)).hex()},{seen.layout:016x}"
        for photo, seen in kept.items()
    ]
    FINGERPRINTS.write_text("\n".join(["species,name,colour,layout", *lines, ""]), encoding="ascii")
    print(f"Wrote {len(lines):,} fingerprints, and left out {len(repeats)} repeated photographs.")
    print(f"DETAIL in standard_birds.py is {np.mean([seen.detail for seen in kept.values()]):.2f}.")


if __name__ == "__main__":
    main()
