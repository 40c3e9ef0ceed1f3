"""Our ETDRS grid against the device's: the same layer lines must give its nine thicknesses.

It checks scale, B-scan order, the fovea and which side is nasal. No model is involved.
"""

from pathlib import Path

import numpy as np

from benchmarks.harness import data_folder, verdict
from tf_retina import EzOptions
from tf_retina.io.heyex import read_line, read_series
from tf_retina.io.volumes import read_volume
from tf_retina.measure.ez import slice_strips
from tf_retina.measure.grids import ETDRS, QUADRANTS, label_regions, region_names

ZONES = {"C0": "etdrs_centre"} | {
    f"{side[0].upper()}{number}": f"etdrs_{ring}_{side}"
    for number, ring in enumerate(("inner", "outer"), 1)
    for side in QUADRANTS
}


def thicknesses_um(export: Path) -> dict[str, tuple[float, float]]:
    """By region: ours, and the device's."""
    volume, series = read_volume(export, EzOptions()), read_series(export)
    ilm, bm = (read_line(series, name)[0][volume.as_stored] for name in ("ILM", "BM"))
    rows = (bm - ilm) * volume.depth_um

    _, cells = slice_strips(volume)
    # Thickness varies smoothly, so like the device we interpolate it between B-scans.
    y_um = volume.bscan_y_um - volume.to_um(volume.fovea_px)[0]
    thickness = np.transpose([np.interp(cells.y_um, y_um, column) for column in np.transpose(rows)])
    labels = label_regions(ETDRS, cells.y_um[:, None], cells.x_um, eye=volume.eye)
    return {
        (region := ZONES[zone.findtext("Name")]): (
            float(np.nanmean(thickness[labels == region_names(ETDRS).index(region)])),
            1000 * float(zone.findtext("AvgThickness")),
        )
        for zone in series.iterfind("ThicknessGrid/Zone")
    }


def main() -> None:
    [export] = (data_folder() / "oct/rp_graded/export").glob("*.xml")
    pairs = thicknesses_um(export)
    for region, (ours, device) in pairs.items():
        print(f"{region:22} ours {ours:6.1f} µm, device {device:4.0f} µm")
    worst_um = max(abs(ours - device) for ours, device in pairs.values())
    verdict(f"largest difference {worst_um:.2f} µm (≤ 2)", worst_um <= 2 and len(pairs) == 9)


if __name__ == "__main__":
    main()
