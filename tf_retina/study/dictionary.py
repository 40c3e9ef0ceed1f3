"""The tables of a study, and what each of their columns means."""

from tf_retina.analysis.folder import FLECKS_FILE, TABLE_FILE

SCANS_FILE, CHANGE_FILE, RATES_FILE = "scans.csv", "change.csv", "rates.csv"
COHORT_FILE, TRACKS_FILE = "cohort.csv", "tracks.csv"

_EYE = {
    "patient": "As in the manifest.",
    "eye": "OD, right, or OS, left; as in the manifest.",
    "task": "flecks, on autofluorescence, or ez, on OCT.",
    "series": "As in the manifest. Scans are compared only within one.",
}
_SCAN = {"scan": "The name of its folder in scans/.", **_EYE, "date": "YYYY-MM-DD."}
_WHAT = {
    "region": "whole; a ring of 10, 20 or 30 degrees' diameter; an ETDRS sector; or a zone.",
    "metric": "What is measured. Its name ends in its unit: mm2, mm, um, percent or count.",
}
_CHANGING = _WHAT | {
    "metric": "A count, area or width; sqrt_mm, the square root of an EZ area; or "
    "fleck_leading_edge_um, the radius that holds 95% of the fleck area."
}
_STATUS = {"status": "ok, or why the value is blank or needs care, joined by semicolons."}
_CORRECTED = {"corrected": "What a grader gave: fovea, mask, intervals or another label."}
_BASELINE = {"baseline": "The first gradable scan of this eye, task and series."}
_ECCENTRICITY = {"eccentricity_um": "Of its centroid, from the fovea."}

TABLES: dict[str, dict[str, str]] = {
    TABLE_FILE: {
        **_SCAN,
        **_WHAT,
        "value": "Of the region's gradable part. Blank if it could not be measured, never zero.",
        "coverage": "The gradable share of the region, 0 to 1.",
        **_STATUS,
        **_CORRECTED,
    },
    SCANS_FILE: {
        "row": "Its number in the manifest, as a spreadsheet shows it.",
        **_SCAN,
        "status": "ok, not_gradable or failed.",
        "problem": "Why it was not measured.",
        "coverage": "The gradable share of the scan, 0 to 1.",
        **_CORRECTED,
        "scale_source": "file, flag (also a manifest's cell), nominal or simulated.",
        "fovea_source": "file, flag, baseline (carried forward), estimated or unknown.",
        "model": "The model that made the automatic mask.",
        **_BASELINE,
        "aligned_by": "vessels, landmarks or fovea. Blank for a baseline, or if it failed.",
        "residual_um": "The root mean square gap across the matched vessels or landmarks.",
        "overlap": "The share of this scan's fundus image that the baseline's covers.",
        "new_mm2": "Lesion now that was clear at baseline, cell by cell.",
        "gone_mm2": "Lesion at baseline that is clear now. Noise adds alike to this and new_mm2.",
        "in_rates": "Whether rates.csv and tracks.csv use it.",
        "review_priority": "Higher needs a look sooner; 0 if nothing was noticed.",
        "review": "What was noticed.",
    },
    CHANGE_FILE: {
        **_SCAN,
        **_BASELINE,
        "years": "Since the baseline, at 365.25 days.",
        **_CHANGING,
        "baseline_value": "At baseline, where both scans are gradable.",
        "value": "Now, on the same retina, at the baseline's scale and round its fovea.",
        "change": "value less baseline_value.",
        "per_year": "change over years.",
        "coverage": "The share of the region that is gradable in both, 0 to 1.",
        **_STATUS,
        **_CORRECTED,
    },
    RATES_FILE: {
        **_EYE,
        **_CHANGING,
        "visits": "The scans that the line is fitted to.",
        "years": "From the first to the last.",
        "per_year": "The least-squares slope, on the retina that is gradable at all of them.",
        "per_year_low": "The start of its 95% interval, which needs three scans.",
        "per_year_high": "The end of that interval.",
        "coverage": "The share of the region that is gradable at all of them, 0 to 1.",
        **_STATUS,
        **_CORRECTED,
    },
    COHORT_FILE: {
        **{column: _EYE[column] for column in ("task", "series")},
        **_CHANGING,
        "eyes": "Those with a rate, and at least half of the region gradable.",
        "patients": "The people whom they belong to.",
        "mean": "Of those eyes' change a year.",
        "mean_low": "The start of its 95% interval, by the jackknife over patients.",
        "mean_high": "The end of that interval.",
        "sd": "Between those eyes.",
    },
    FLECKS_FILE: {
        **_SCAN,
        "x_px": "Its centroid's column in mask.png, from 0.",
        "y_px": "Its centroid's row.",
        "area_mm2": "On this scan's own scale.",
        "mean_grey": "0 to 1 of the file's range.",
        "relative_brightness": "Its mean over the median of the clear retina round it.",
        **_ECCENTRICITY,
        "eccentricity_deg": "The same, at 290 um a degree.",
        "region": "The ring of its centroid.",
    },
    TRACKS_FILE: {
        **_SCAN,
        "track": "The fleck's number in this eye. The largest keeps it in a merger or a split.",
        "fate": "Since the visit before: new, stable, faded, merged or split; unseen if one of "
        "the two is not gradable there; baseline at the first.",
        "parents": "The tracks of the visit before that it comes from.",
        "x_px": "Its centroid's column in the baseline's mask.png; where it was, if it has gone.",
        "y_px": "Its centroid's row there.",
        "area_mm2": "On the baseline's scale. 0 if it faded, and blank if it went out of sight.",
        **_ECCENTRICITY,
        "region": "The ring of its centroid.",
    },
}


def columns_of(table: str) -> list[str]:
    return list(TABLES[table])
