"""Points tracked through pictures of a speckled surface, by correlating a square round each."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.names import name_order

try:
    from PIL import Image
    from skimage.feature import match_template
except ImportError as error:
    raise BadInputError(
        "tracking points needs the images extra: in Boltwatch's folder, pip install '.[images]'"
    ) from error

Pixels = NDArray[np.float64]

PICTURE_SUFFIXES = (".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg")
_LEAST_CORRELATION = 0.6
_SPLINE_MARGIN_PX = 8
# Interpolation averages noise most at half a pixel, which draws a match there. Blurring first
# leaves it little to average.
_BLUR_PX = 0.8
_MOST_STEPS = 20
_SETTLED_PX = 1e-4


def list_pictures(folder: Path) -> list[Path]:
    """In the order of their names, with 2 before 10, but any named "ref..." first."""

    def order(path: Path) -> tuple[bool, str]:
        key = name_order(path.stem)
        return not key.startswith("ref"), key

    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")
    ]
    if len(paths) < 2:
        raise BadInputError(
            f"tracking takes at least 2 pictures ({', '.join(PICTURE_SUFFIXES)}), "
            f"but {folder} holds {len(paths)}"
        )
    return sorted(paths, key=order)


def track_points(
    paths: Iterable[Path],
    points_px: Sequence[tuple[float, float]] = (),
    subset_px: int = 41,
    search_px: int = 20,
) -> Pixels:
    """Positions, shape (pictures, points, 2): x to the right and y down, from the top left pixel.

    Without `points_px`, they are the picture's centre and the corners of its middle half. Each is
    matched to the first picture, so errors do not add up, and sought within `search_px` of where it
    last was. Changes of brightness and contrast do not matter.
    """
    subsets: list[_Subset] = []
    positions_px = []
    for path in paths:
        picture = _read_grey(path)
        with naming(path):
            if not subsets:
                starts = points_px or _default_points(picture)
                subsets = [_Subset(picture, start, subset_px // 2) for start in starts]
            positions_px.append([subset.follow(picture, search_px) for subset in subsets])
    return np.array(positions_px)


class _Subset:
    """The square round one point in the first picture. Inside, coordinates are row and column."""

    def __init__(self, picture: Pixels, point_px: tuple[float, float], radius_px: int) -> None:
        self._name = f"the point at {point_px[0]:g},{point_px[1]:g}"
        self._picture_shape, self._radius_px = picture.shape, radius_px
        self._centre = np.round(point_px[::-1])
        self._fraction = np.array(point_px[::-1]) - self._centre
        self._grid = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1]
        window, corner = self._window(picture, _SPLINE_MARGIN_PX)
        centre = self._centre - corner
        square = self._sample(window, centre)
        if square.std() <= 1e-9 * np.abs(square).max():
            raise BadInputError(f"there is no speckle round {self._name}")
        self._template = _standardise(square)
        slopes = [
            self._sample(window, centre + nudge) - self._sample(window, centre - nudge)
            for nudge in 0.05 * np.eye(2)
        ]
        jacobian = np.array([slope.ravel() - slope.mean() for slope in slopes]).T
        self._steps = np.linalg.pinv(jacobian / (0.1 * square.std()))

    def follow(self, picture: Pixels, search_px: int) -> Pixels:
        """Find the best whole pixel, then refine it by Gauss-Newton steps on a spline."""
        if picture.shape != self._picture_shape:
            raise BadInputError("it is not the size of the first picture")
        window, corner = self._window(picture, search_px + _SPLINE_MARGIN_PX)
        correlations = match_template(window, self._template)  # type: ignore[no-untyped-call]
        peak = np.unravel_index(correlations.argmax(), correlations.shape)
        centre = np.array(peak, dtype=float) + self._radius_px
        if correlations[peak] >= _LEAST_CORRELATION:
            for _ in range(_MOST_STEPS):
                difference = _standardise(self._sample(window, centre)) - self._template
                step = self._steps @ difference.ravel()
                centre -= step
                if np.abs(step).max() < _SETTLED_PX:
                    self._centre = corner + centre
                    position: Pixels = (self._centre + self._fraction)[::-1]
                    return position
        raise BadInputError(
            f"{self._name} is lost: it is hidden, or moved over {search_px} pixels since the "
            "picture before (see --search-px)"
        )

    def _window(self, picture: Pixels, margin_px: int) -> tuple[Pixels, NDArray[np.int_]]:
        """The blurred surroundings of the last position, and their top left corner."""
        room_px = np.minimum(self._centre, np.array(picture.shape) - 1 - self._centre)
        if not room_px.min() >= self._radius_px:
            raise BadInputError(
                f"{self._name} must stay {self._radius_px} pixels inside the picture, which is "
                f"{picture.shape[1]} by {picture.shape[0]}"
            )
        middle, reach_px = np.round(self._centre).astype(int), self._radius_px + margin_px
        (top, left), (bottom, right) = np.maximum(middle - reach_px, 0), middle + reach_px + 1
        window = ndimage.gaussian_filter(picture[top:bottom, left:right], _BLUR_PX)
        return window, np.array([top, left])

    def _sample(self, window: Pixels, centre: Pixels) -> Pixels:
        places = self._grid + centre[:, np.newaxis, np.newaxis]
        square: Pixels = ndimage.map_coordinates(window, places, order=5, mode="mirror")
        return square


def _read_grey(path: Path) -> Pixels:
    try:
        with Image.open(path) as image:
            return np.asarray(image.convert("F"), dtype=np.float64)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadInputError(f"{path} cannot be read as a picture: {error}") from error


def _default_points(picture: Pixels) -> list[tuple[float, float]]:
    height, width = picture.shape
    quarters = ((2, 2), (1, 1), (1, 3), (3, 3), (3, 1))
    return [(width * across // 4, height * down // 4) for across, down in quarters]


def _standardise(square: Pixels) -> Pixels:
    standard: Pixels = (square - square.mean()) / square.std()
    return standard
