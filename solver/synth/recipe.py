"""All that a worker needs to make any sample of a run, read once from the user's files."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..progress import Progress, silent
from .garments import Garment
from .people import wardrobe_of
from .poses import read_poses
from .sampler import BLOCK
from .settings import Settings

_SHARD_PIXELS = 20_000_000


@dataclass(frozen=True, eq=False)
class Recipe:
    settings: Settings
    poses: np.ndarray | None
    wardrobe: tuple[Garment, ...]
    skipped: tuple[str, ...] = ()
    """Why any motion capture file was left out."""
    use_gl: bool = True

    @property
    def is_coarse(self) -> bool:
        """True if the coarse body will do."""
        settings = self.settings
        return settings.reduced and settings.engine == "fast" and settings.clothes == "none" and not settings.noise

    @property
    def chunk_size(self) -> int:
        """Samples that are packed together, and unpacked to read one."""
        return 32 if self.settings.reduced else 1

    @property
    def shard_size(self) -> int:
        """A second or two of work."""
        if self.settings.reduced:
            return 32 * BLOCK if self.is_coarse else 64
        camera = self.settings.camera
        return min(1 << (_SHARD_PIXELS // (camera.width * camera.height)).bit_length() - 1, 64)


def read_recipe(settings: Settings, progress: Progress = silent) -> Recipe:
    skipped: list[str] = []
    poses = read_poses(settings.mocap, progress, skipped) if settings.mocap else None
    if poses is not None and not len(poses):
        raise InputError(f"No pose could be read. Give BVH or AMC files of people. {' '.join(skipped[:1])}".strip())
    return Recipe(settings, poses, wardrobe_of(settings.clothes), tuple(skipped))
