"""Write the layouts of the standard birds' collages. Published boards rest on them, and no model has a say in them."""

import argparse
from pathlib import Path

from PIL import Image

from attribution_tasks.image.collages.layouts import ARRANGEMENTS, Crop, as_row, drawn_layouts
from attribution_tasks.image.sources.birds import CUB


def square_round(file: Path, box: list[float]) -> Crop:
    """The smallest square that holds a bird's box, as far as the photograph has room for it."""
    with Image.open(file) as image:
        width, height = image.size
    side = min(max(box[2:]), width, height)
    left, top = (
        min(max(start + length / 2 - side / 2, 0), room - side)
        for start, length, room in ((box[0], box[2], width), (box[1], box[3], height))
    )
    return round(left / width, 3), round(top / height, 3), round(side / width, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cub", type=Path, help="the folder of CUB-200-2011")
    parser.add_argument("--pieces", type=int, choices=list(ARRANGEMENTS), default=12)
    given = parser.parse_args()
    root = given.cub
    arrangement = ARRANGEMENTS[given.pieces]
    names = dict(line.split() for line in (root / "images.txt").read_text().splitlines())
    rows = map(str.split, (root / "bounding_boxes.txt").read_text().splitlines())
    boxes = {root / "images" / names[key]: list(map(float, box)) for key, *box in rows}
    photos, lines = CUB.standard.photos(root), []
    for layout in drawn_layouts(photos, arrangement, 0, lambda number: True):
        own = [photos[piece.photo] for piece in layout.pieces]
        if len({photo.category for photo in own}) == 1:
            crops = (square_round(photo.path, boxes[photo.path]) for photo in own)
            pieces = tuple(piece._replace(crop=crop) for piece, crop in zip(layout.pieces, crops, strict=True))
            lines.append(",".join(f"{number:g}" for number in as_row(layout._replace(pieces=pieces))))
    arrangement.shipped_file.write_text("\n".join([*lines, ""]), encoding="ascii")
    print(f"Wrote {len(lines)} collages.")


if __name__ == "__main__":
    main()
