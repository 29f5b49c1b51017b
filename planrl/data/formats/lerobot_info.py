"""A LeRobot dataset's `meta/info.json`, which people edit by hand."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from planrl.data.formats.files import read_json
from planrl.errors import InputError
from planrl.signatures import bad_value


class Feature(pydantic.BaseModel):
    dtype: Annotated[str, pydantic.Field(pattern=r"^[a-z][a-z_\d]*$")]
    shape: list[NonNegativeInt]
    names: Any = None


class Info(pydantic.BaseModel, allow_inf_nan=False):
    """The entries that planrl reads."""

    codebase_version: str
    fps: PositiveInt | PositiveFloat
    features: dict[str, Feature]
    data_path: str
    video_path: str | None = None
    chunks_size: PositiveInt = 1000
    total_episodes: NonNegativeInt | None = None

    @property
    def is_v2(self) -> bool:
        return self.codebase_version.startswith("v2")

    @property
    def row_bytes(self) -> int:
        """The most that one step takes once it is decoded."""
        return sum(
            math.prod(feature.shape) * (1 if feature.dtype in ("image", "video") else 8)
            for feature in self.features.values()
        )


def read_info(root: Path) -> Info:
    path = root / "meta" / "info.json"
    content = read_json(path)
    # First, as another version may have other entries.
    if not re.fullmatch(r"v2\.\d+|v3\.0", version := str(content["codebase_version"])):
        raise InputError(f"{root} has LeRobot's format {version}; this planrl reads v2 and v3.0")
    try:
        return Info.model_validate(content)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
    key = "fps" if first["loc"][0] == "fps" else ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        raise InputError(f"{path}: {key} is missing")
    raise InputError(f"{path}: {bad_value(key, first['input'], first['msg'])}")
