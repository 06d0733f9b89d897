"""Small pictures of arrays: a vector against its bounds, a heat map, a thumbnail."""

from __future__ import annotations

import math
import struct
import zlib
from base64 import b64encode
from collections.abc import Callable, Sequence

import numpy as np

from rlinspect.report.tree import Bitmap, Element, Vector
from rlinspect.structure.bounds import VAST, Array

_ELEMENTS = 48
_LISTED = 3
_PLANES = 4
_SMALLEST_IMAGE, _SMALLEST_PHOTO = 8, 24
_BLUES = np.linspace((226, 236, 250), (16, 58, 130), 256).astype(np.uint8)
_GREYS = np.linspace((0, 0, 0), (255, 255, 255), 256).astype(np.uint8)
_SEAM = 128
_OUTSIDE, _NOT_FINITE = (240, 48, 58), (255, 190, 0)


def number_text(number: float) -> str:
    return f"{number:.3g}" if isinstance(number, float) else str(number)


def bound(number: float) -> float | None:
    """None for an infinite bound, and for one so large that it stands for infinity."""
    return float(number) if abs(float(number)) < VAST else None


def offenders_text(array: Array, offending: Array) -> str:
    """Such as "[3] = 7.5, [9] = nan and 12 more"."""
    places = np.flatnonzero(offending)
    # The first of each kind is named, so that a heat map's colours are not all that tells them apart.
    is_finite = np.isfinite(array.flat[places])
    firsts = [place for kind in (is_finite, ~is_finite) for place in places[kind][:1]]
    named = sorted(list(dict.fromkeys([*firsts, *places[:_LISTED]]))[:_LISTED])
    listed = [
        f"[{', '.join(map(str, np.unravel_index(place, array.shape)))}] = {_exact(array.flat[place])}"
        for place in named
    ]
    return ", ".join(listed) + (f" and {len(places) - _LISTED:,} more" if len(places) > _LISTED else "")


def _exact(number: float) -> str:
    """Without the noise in a float64's last digits, unless that may be what puts it past a round bound."""
    text, short = str(number), f"{number:.12g}"
    return short if isinstance(number, float) and 4 < len(short) < len(text) - 4 else text


def vector(array: Array, low: Array | None, high: Array | None, offending: Array | None) -> Vector:
    """Of a long vector it keeps the first offenders, then evenly spaced others."""
    size = array.size
    offenders = [] if offending is None else np.flatnonzero(offending)[:_ELEMENTS].tolist()
    kept: Sequence[int] = range(size)
    if size > _ELEMENTS:
        kept = sorted(
            {*offenders, *np.linspace(0, size - 1, _ELEMENTS - len(offenders)).astype(int).tolist()}
        )
    elements = []
    for index in kept:
        value = float(array.item(index))
        elements.append(
            Element(
                index,
                f"{value:.6g}",
                value if math.isfinite(value) else None,
                None if low is None else bound(low.item(index)),
                None if high is None else bound(high.item(index)),
                index in offenders,
            )
        )
    return Vector(tuple(elements), size)


def is_image(shape: tuple[int, ...]) -> bool:
    """Whether this is the shape of a colour image, with its channels last."""
    return len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= _SMALLEST_IMAGE


def bitmap(array: Array, offending: Array | None, side: int) -> Bitmap:
    """For an array with two or more axes longer than 1. It is shrunk to about `side` pixels a side."""
    array = array.squeeze()
    offending = offending.squeeze() if offending is not None and offending.any() else None
    if is_image(array.shape) and offending is None:
        step = math.ceil(max(array.shape[:2]) / side)
        pixels = array[::step, ::step, :3]
        layout = "channels last" if array.shape[2] == 3 else "first 3 of 4 channels, last axis"
        return _bitmap(
            pixels if array.dtype == np.uint8 else _levels(pixels)[0],
            f"{array.shape[0]} × {array.shape[1]}, {layout}",
        )
    return _heat_map(array, offending, side)


def _heat_map(array: Array, offending: Array | None, side: int) -> Bitmap:
    planes, caption = _planes(array, offending)
    numbers = planes(array)
    count, height, width = numbers.shape
    longest = side if count == 1 else side // 2
    steps = math.ceil(height / longest), math.ceil(width / longest)
    # Offenders have colours of their own, and would squeeze the others into one shade.
    outside = None if offending is None else _pooled(planes(offending) & np.isfinite(numbers), steps)
    levels, least, greatest = _levels(numbers[:, :: steps[0], :: steps[1]], outside)
    is_photo = (array.dtype == np.uint8 or array.ndim > 2) and min(height, width) >= _SMALLEST_PHOTO
    ramp = _GREYS if is_photo else _BLUES
    pixels = ramp[levels]
    legend = [(ramp[0], number_text(least)), (ramp[-1], number_text(greatest))][: 1 + (least != greatest)]
    finite = np.isfinite(numbers)
    for colour, meaning, mask in [
        (_OUTSIDE, "out of bounds", outside),
        (_NOT_FINITE, "NaN or inf", None if finite.all() else _pooled(~finite, steps)),
    ]:
        if mask is not None and mask.any():
            pixels[mask] = colour
            legend.append((colour, meaning))
    sheet = pixels[0]
    for plane in pixels[1:]:
        sheet = np.hstack([sheet, np.full_like(plane[:, :1], _SEAM), plane])
    return _bitmap(sheet, caption, tuple((f"#{bytes(colour).hex()}", meaning) for colour, meaning in legend))


def _planes(array: Array, offending: Array | None) -> tuple[Callable[[Array], Array], str]:
    """How to cut an array of this shape into a few matrices, those with offenders first, and a caption."""
    shape = array.shape
    if len(shape) == 2:
        return lambda each: each[None], f"{shape[0]} × {shape[1]}"
    is_last = len(shape) == 3 and shape[2] < shape[0]

    def stacked(each: Array) -> Array:
        return np.moveaxis(each, 2, 0) if is_last else each.reshape(-1, *shape[-2:])

    count, height, width = stacked(array).shape
    clean = np.ones(count, bool) if offending is None else ~stacked(offending).any(axis=(1, 2))
    chosen = np.sort(np.argsort(clean, kind="stable")[:_PLANES])
    caption = f"{count:,} planes of {height} × {width}, channels {'last' if is_last else 'first'}"
    if count > _PLANES:
        caption += f"; shown: {', '.join(map(str, chosen))}"
    return lambda each: stacked(each)[chosen], caption


def _pooled(mask: Array, steps: tuple[int, int]) -> Array:
    """Shrinks a mask so that no true cell is lost."""
    for axis, step in enumerate(steps, 1):
        mask = np.logical_or.reduceat(mask, np.arange(0, mask.shape[axis], step), axis)
    return mask


def _levels(array: Array, ignored: Array | None = None) -> tuple[Array, float, float]:
    """The numbers scaled to 0 to 255, and the two that those stand for."""
    with np.errstate(all="ignore"):
        numbers = array.astype(float)
        is_counted = np.isfinite(numbers) if ignored is None else np.isfinite(numbers) & ~ignored
        counted = numbers[is_counted]
        least, greatest = (float(counted.min()), float(counted.max())) if counted.size else (0.0, 0.0)
        # Halves, because the difference of two large floats can overflow.
        shares = (numbers / 2 - least / 2) / (greatest / 2 - least / 2 or 1)
        return np.where(is_counted, shares * 255, 0).astype(np.uint8), least, greatest


def _bitmap(pixels: Array, caption: str, legend: tuple[tuple[str, str], ...] = ()) -> Bitmap:
    height, width, _ = pixels.shape
    scanlines = b"\0" + b"\0".join([row.tobytes() for row in pixels])
    packer = zlib.compressobj(wbits=10, memLevel=3)  # the defaults take longer to set up than to run
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + packer.compress(scanlines) + packer.flush(),
        b"IEND",
    ]
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return Bitmap(b64encode(png).decode(), width, height, caption, legend)
