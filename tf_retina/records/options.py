"""What a user says about records, and the card that follows from it."""

from dataclasses import dataclass
from pathlib import Path

from tf_retina.card import AUTOFLUORESCENCE, ModelCard
from tf_retina.prepare import bands, fundus, layers


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """See the flags of `tf-retina ez_records` and `fleck_records`."""

    out: Path
    credit: str = ""
    seed: int = 0

    backgrounds: Path | None = None
    held_out_people: int = 10
    cube_bscans: int = 12

    test_share: float = 0.15
    validation_share: float = 0.15
    combine_share: float = 0.2
    colour: bool = False
    working_um: float = fundus.FLECK_UM
    patch_px: int = 512
    patches: int = 50
    lesion_share: float = 0.0

    whole_bscans: bool = False

    @property
    def fleck_preparation(self) -> str:
        return fundus.UNLEVELLED_PREPARATION if self.colour else fundus.PREPARATION

    def ez_card(self, trained_on: str) -> ModelCard:
        return ModelCard(
            task="ez",
            modality="OCT",
            channels=1,
            preparation=bands.WHOLE_PREPARATION if self.whole_bscans else bands.PREPARATION,
            working_scale_um={"depth": layers.DEPTH_UM, "ascan": layers.ASCAN_UM},
            trained_on=trained_on,
            sources=[self.credit] if self.credit else [],
        )

    def fleck_card(self, trained_on: str) -> ModelCard:
        scales_um = {"flecks": self.working_um, "landmarks": fundus.LANDMARK_UM * (not self.colour)}
        return ModelCard(
            task="flecks",
            modality="colour photographs" if self.colour else AUTOFLUORESCENCE,
            channels=3 if self.colour else 1,
            preparation=self.fleck_preparation,
            working_scale_um={name: scale for name, scale in scales_um.items() if scale},
            trained_on=trained_on,
            sources=[self.credit] if self.credit else [],
        )
