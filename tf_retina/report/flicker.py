"""A page that flickers between two aligned images."""

import base64

import numpy as np

from tf_retina.report.page import TEMPLATES
from tf_retina.report.pictures import to_jpeg


def flicker_page(fixed: np.ndarray, aligned: np.ndarray, summary: dict) -> str:
    pictures = [base64.b64encode(to_jpeg(picture)).decode() for picture in (fixed, aligned)]
    return TEMPLATES.get_template("flicker.html").render(pictures=pictures, **summary)
