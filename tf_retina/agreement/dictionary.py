"""The tables of a comparison, and what each of their columns means."""

PAIRS_FILE, VALUES_FILE, OVERLAP_FILE = "pairs.csv", "values.csv", "overlap.csv"
LESIONS_FILE, AGREEMENT_FILE, TESTS_FILE = "lesions.csv", "agreement.csv", "tests.csv"


def _with_interval(column: str, meaning: str) -> dict[str, str]:
    ends = {"low": "start", "high": "end"}
    return {column: meaning} | {
        f"{column}_{k}": f"The {v} of its 95% interval." for k, v in ends.items()
    }


_TASK = {"task": "flecks or ez."}
_SCAN = {
    "scan": "Its name in A.",
    "patient": "Blank if not known; the scan then counts as a patient of its own.",
    "eye": "OD or OS.",
    "date": "YYYY-MM-DD.",
    **_TASK,
}
_MEASURE = {
    "region": "As in measurements.csv, round A's fovea.",
    "metric": "As in measurements.csv.",
}
_COUNTS = {"scans": "Those used.", "patients": "The people whom they belong to."}
_TALLIES = {
    "dice": "Also called F1. Blank if both are empty.",
    "precision": "The share of B's lesion that A has too. Blank if B is empty.",
    "recall": "The share of A's lesion that B has too. Blank if A is empty.",
    "iou": "What both have, over what either has. Blank if both are empty.",
    "area_a_mm2": "Of A's lesions, where both are gradable.",
    "area_b_mm2": "Of B's.",
    "lesions_a": "A's separate lesions.",
    "lesions_b": "B's.",
    "matched": "Lesions paired one to one, with an IoU of 0.25 or more.",
    "lesion_precision": "matched over lesions_b.",
    "lesion_recall": "matched over lesions_a.",
}

TABLES: dict[str, dict[str, str]] = {
    PAIRS_FILE: {
        **_SCAN,
        **_TALLIES,
        "coverage_a": "The share of the scan that A finds gradable.",
        "coverage_b": "That B does.",
        "foveas_apart_um": "Between A's fovea and B's.",
        "problem": "Why the scan was left out.",
    },
    VALUES_FILE: {
        **_SCAN,
        **_MEASURE,
        "a": "A's value, where both are gradable.",
        "b": "B's.",
        "coverage": "The share of the region that is gradable in both.",
    },
    OVERLAP_FILE: {
        **_TASK,
        "area_a_mm2": "The class of scans, by the area of A's lesions.",
        "score": "As in pairs.csv.",
        "scans": "Those that have this score.",
        "both_empty": "Scans of the class with no lesion in A or B. They have no score.",
        **_with_interval("mean", "Over the scans."),
        "sd": "Between the scans.",
    },
    LESIONS_FILE: {
        **_TASK,
        "diameter_um": "The class of lesions, pooled over scans, by the circle of their area.",
        **_TALLIES,
    },
    AGREEMENT_FILE: {
        **_TASK,
        **_MEASURE,
        **_COUNTS,
        **_with_interval("bias", "The mean of B less A."),
        **_with_interval("lower_limit", "Of agreement: the bias less 1.96 SD."),
        **_with_interval("upper_limit", "The bias plus 1.96 SD."),
        **_with_interval("absolute_error", "The mean size of B less A."),
        **_with_interval("icc", "ICC(2,1): absolute agreement, single readings."),
        **_with_interval("r2", "The square of Pearson's correlation."),
    },
    TESTS_FILE: {
        **_TASK,
        **_MEASURE,
        "of": "What is tested: a, b, both, their absolute_error, or dice.",
        "by": "Against what: the side, the visit's number, or a column of --covariates.",
        "test": "paired_t, unpaired_t (Welch's), one_way_anova, two_way_anova, roc or regression.",
        "term": "The difference, the factor, or the positive group.",
        **_COUNTS,
        "statistic": "t or F.",
        "p": "Two-sided, and not adjusted for the number of tests.",
        **_with_interval("estimate", "The difference of means, the AUC or the slope."),
        "cut_off": "A scan is positive from this value. It is fitted on these very scans.",
        "sensitivity": "At the cut-off.",
        "specificity": "At the cut-off.",
        "intercept": "Of the regression.",
        "r2": "Of the regression.",
    },
}
