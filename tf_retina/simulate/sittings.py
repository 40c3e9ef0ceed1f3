"""One sitting at the camera: how the eye lies, and the chance that makes its noise."""

from dataclasses import dataclass

import cv2
import numpy as np

from tf_retina.simulate.fields import Rng
from tf_retina.simulate.fundus_view import View


@dataclass(frozen=True)
class Sitting:
    """Places are complex here, x + iy in µm from the fovea. `bend` is per µm."""

    rng: Rng
    shift_um: complex
    turn: complex
    bend: complex

    @classmethod
    def draw(cls, rng: Rng) -> "Sitting":
        shift_um, bend = (complex(*rng.normal(0, spread, 2)) for spread in (200, 2e-6))
        turn = complex(np.exp(complex(rng.normal(0, 0.01), rng.normal(0, 0.04))))
        return cls(rng, shift_um, turn, bend)

    def on_eye_um(self, y_um: np.ndarray, x_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What lies where the device takes this place to be."""
        aimed = x_um + 1j * y_um
        found = self.shift_um + self.turn * aimed + self.bend * np.abs(aimed) ** 2
        return found.imag, found.real

    def see(self, retina: np.ndarray, view: View) -> np.ndarray:
        fovea_px = np.array(view.to_px((0, 0)))[:, None, None]
        found_um = self.on_eye_um(*(np.indices(view.shape) - fovea_px) * view.um_per_px)
        return sample(retina, *(np.array(found_um) / view.um_per_px + fovea_px))


def sample(layer: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    layer, rows, columns = (np.asarray(each, np.float32) for each in (layer, rows, columns))
    return cv2.remap(layer, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
