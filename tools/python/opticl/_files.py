import logging
from typing import Literal, Optional, Sequence

from numpy.typing import DTypeLike

from . import _native
from ._arrays import Array, described
from ._errors import refuse
from ._inputs import Header, Path, Source, layout_of, parts_of, paths_in
from ._result import look_of, warn


def read(path: "Path | Sequence[Path]", kind: Literal["array", "frames", "light_field", "table"] = "array", *,
         views: "int | tuple[int, int] | None" = None, shape: Optional[Sequence[int]] = None, dtype: DTypeLike = None,
         offset: int = 0, byte_order: Optional[Literal["little", "big"]] = None, nodata: Optional[float] = None,
         stored_values: bool = False, allow_network: bool = False) -> Array:
    """Read a file of any format, a folder or a list of files, with its header and its place.

    If any value is missing, the array is float32 with NaN there.

    Parameters
    ----------
    kind
        "frames" gives grey ([T,] H, W), "light_field" gives (V, U, H, W[, C]), and "table" gives rows of numbers.
    views
        The grid of a light field whose files do not show it.
    shape, dtype, offset, byte_order
        How frames lie in a raw file.
    nodata
        A stored value that stands for none, where the file does not say so.
    stored_values
        Leave the file's scale and offset unapplied.
    allow_network
        Follow names and references that lead to other machines.
    """
    if not paths_in(path):
        raise refuse("path", "a file's name is needed")
    layout = layout_of(views, shape, dtype, offset, byte_order, nodata, stored_values, allow_network=allow_network)
    values, cards, doubts, left_out = _native.read(paths_in(path), kind, layout)
    if left_out:
        logging.getLogger("opticl").info("left out: %s", ", ".join(map(str, left_out)))
    warn(doubts)
    return described(values, cards)


def write(path: Path, array: Source, header: Optional[Header] = None, *, range: Optional[tuple[float, float]] = None,
          colour_map: Optional[str] = None) -> None:
    """Save an array, with FITS keywords or a rasterio profile. The extension picks the format."""
    _native.write(path, _native.Input.of_array(*parts_of(array, "array", header)), look_of(range, colour_map))
