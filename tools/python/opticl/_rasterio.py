"""rasterio's profiles and open datasets."""
import os
from typing import Any, Mapping, Optional

import numpy as np

from ._arrays import TRANSFORM_KEYS, Cards
from ._errors import refuse


def is_profile(header: Mapping[str, Any]) -> bool:
    return "transform" in header or "crs" in header


def is_rasterio(value: Any) -> bool:
    return type(value).__module__.startswith("rasterio") and hasattr(value, "read")


def file_of(dataset: Any) -> Optional[str]:
    """Its name, if opening that gives the same pixels, which then need not fit in memory."""
    is_plain = type(dataset).__name__ == "DatasetReader" and not dataset.options and os.path.isfile(dataset.name)
    return dataset.name if is_plain else None


def place_cards(transform: Any, crs: Any) -> Cards:
    cards: Cards = list(zip(TRANSFORM_KEYS, map(float, transform or ())))
    if crs:
        cards.append(("CRS", crs.to_wkt() if hasattr(crs, "to_wkt") else str(crs)))
    return cards


def band_cards(number: int, name: Any, unit: Any, scale: Any, offset: Any) -> Cards:
    texts = [(f"OCLBN{number}", name), (f"OCLBU{number}", unit)]
    return [(f"OCLBS{number}", float(scale)), (f"OCLBO{number}", float(offset)),
            *((key, text) for key, text in texts if isinstance(text, str))]


def contents_of(dataset: Any) -> tuple[Any, Cards]:
    """The values as (H, W[, bands]) and masked where they are missing, and their cards."""
    numbers = [number for number, role in zip(dataset.indexes, dataset.colorinterp) if role.name != "alpha"]
    values = dataset.read(numbers, masked=True).transpose(1, 2, 0)
    cards: Cards = [("OCLBANDS", len(numbers))]
    for position, number in enumerate(numbers, 1):
        facts = (each[number - 1] for each in (dataset.descriptions, dataset.units, dataset.scales, dataset.offsets))
        cards += band_cards(position, *facts)
    if dataset.crs or not dataset.transform.is_identity:
        cards += place_cards(dataset.transform, dataset.crs)
    return (values[..., 0], cards) if len(numbers) == 1 else (values, [*cards, ("LASTAXIS", "channels")])


def arranged(values: Any, profile: Mapping[str, Any]) -> tuple[Any, Cards]:
    """With the bands last, as the profile's size shows them. A window of its file would be put in the wrong place."""
    shape, count = np.shape(values), profile.get("count", 1)
    size = profile.get("height"), profile.get("width")
    if None in size:
        return values, []
    first, last = shape[-2:] == size, len(shape) > 2 and shape[-3:-1] == size
    if not first and not last:
        raise refuse("header", f"the profile is of {size[0]} rows and {size[1]} columns, and the array is {shape}; "
                               "for a window, give the profile its height, width and transform")
    if len(shape) == 2:
        return values, []
    if last and not (first and shape[0] == count):
        return values, [("LASTAXIS", "channels")]
    if len(shape) == 3 and (count > 1 or shape[0] == 1):
        return np.moveaxis(values, 0, -1), [("LASTAXIS", "channels")]
    return values, [("LASTAXIS", "columns")]
