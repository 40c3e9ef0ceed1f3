"""Write the manifest of IDRiD's hard exudates, the official split, with ten for validation."""

import argparse
import csv
from pathlib import Path

from benchmarks.harness import data_folder
from tf_retina.io.images import list_files

# A 50° field across 3,420 pixels. It is nominal, and only sets the working scale.
UM_PER_PX = 4.2


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("out", type=Path, help="a new CSV file")
    folder = data_folder() / "fundus/idrid"
    with arguments.parse_args().out.open("x", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "patient", "mask", "um_per_px", "split"])
        for official in ("train", "test"):
            for index, image in enumerate(list_files(folder / official / "images")):
                split = "validation" if official == "train" and index >= 44 else official
                mask = folder / official / "exudates" / f"{image.stem}.png"
                writer.writerow([image, image.stem, mask, UM_PER_PX, split])


if __name__ == "__main__":
    main()
