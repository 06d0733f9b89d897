"""Arrays as pictures: a vector against its bounds, and bitmaps."""

from __future__ import annotations

from rlinspect.render.card.markup import Html, fragment, span, tag
from rlinspect.report import Cell
from rlinspect.report.tree import Bitmap, Element, Vector

# The vector's drawing, in pixels: the band between the bounds has a lane above and below for offenders.
_TOP, _BOTTOM, _LANE, _HEIGHT = 14, 48, 8, 74
_WIDEST, _PITCH, _DIGIT = 260, 30, 7
_BITMAP_SIDE, _BITMAP_WIDEST, _BITMAP_THINNEST = 112, 260, 12


def array_html(cell: Cell) -> Html | None:
    if cell.vector:
        return _vector(cell.vector, cell.offenders)
    return _bitmap(cell.bitmap) if cell.bitmap else None


def _vector(vector: Vector, offenders: str) -> Html:
    elements = vector.elements
    pitch = min(_PITCH, _WIDEST // len(elements))
    values = [element.value for element in elements if element.value is not None] or [0.0]
    extremes = min(values), max(values)
    names = {
        _TOP: _bound_name({e.high for e in elements}, "high"),
        _BOTTOM: _bound_name({e.low for e in elements}, "low"),
    }
    left = _DIGIT * (max(map(len, names.values())) + 1)
    stems = dots = tops = bottoms = ""
    marks, labelled = [], {}
    for position, element in enumerate(elements):
        middle, y = left + position * pitch + pitch // 2, _height(element, *extremes)
        tops += f"m{pitch} 0" if element.high is None else f"h{pitch}"
        bottoms += f"m{pitch} 0" if element.low is None else f"h{pitch}"
        if element.offends or element.value is None:
            marks.append(_mark(element, middle, y))
        else:
            stems += f"M{middle} {_BOTTOM}V{y}"
            dots += f"M{middle} {y}h0"
        if element.offends:
            labelled[middle] = element
    for position in 0, len(elements) - 1:
        labelled.setdefault(left + position * pitch + pitch // 2, elements[position])
    band = pitch * len(elements)
    limits = f"M{left} {_TOP}{tops}M{left} {_BOTTOM}{bottoms}"
    width = left + band + 2 * _DIGIT
    # Numbers need no escaping, and a card can hold many of these drawings.
    shapes = [
        f'<rect class="rli-band" x="{left}" y="{_TOP}" width="{band}" height="{_BOTTOM - _TOP}"/>',
        f'<path class="rli-limit" d="{limits}"/><path class="rli-stems" d="{stems}"/>',
        f'<path class="rli-dots" d="{dots}"/>',
        *[f'<text class="rli-bound" x="{left - 5}" y="{y + 3}">{name}</text>' for y, name in names.items()],
        *_index_labels(labelled),
    ]
    drawing = tag(
        "svg",
        "vector",
        Html("".join(shapes)),
        *marks,
        width=width,
        viewBox=f"0 0 {width} {_HEIGHT}",
        role="img",
        aria_label=f"The elements against their bounds. {offenders}",
    )
    caption = f"{len(elements)} of {vector.size:,} elements" if len(elements) < vector.size else None
    return span("figure drawn", drawing, caption and span("caption", caption))


def _height(element: Element, least: float, greatest: float) -> int:
    """Each element is scaled to its own bounds. Where it has none, the vector's extremes stand in."""
    value = element.value
    if value is None:
        return {"inf": _TOP - _LANE, "-inf": _BOTTOM + _LANE}.get(element.text, (_TOP + _BOTTOM) // 2)
    low = least if element.low is None else element.low
    high = greatest if element.high is None else element.high
    if element.offends and not low <= value <= high:
        return _BOTTOM + _LANE if value < low else _TOP - _LANE
    # Halves, because the difference of two large floats can overflow.
    share = (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5
    return round(_BOTTOM - min(max(share, 0), 1) * (_BOTTOM - _TOP))


def _mark(element: Element, x: int, y: int) -> Html:
    """A triangle that points out of the band, or a cross within it."""
    if _TOP <= y <= _BOTTOM:
        outline = f"M{x - 3} {y - 3}l6 6m0-6l-6 6"
    else:
        rise = 5 if y < _TOP else -5
        outline = f"M{x - 3} {y + rise // 2}h6l-3 {-rise}z"
    tip = tag("title", "", f"[{element.index}] = {element.text}")
    return tag("path", "offender" if element.offends else "infinite", tip, d=outline)


def _bound_name(bounds: set[float | None], otherwise: str) -> str:
    """The bound itself, if all elements share it."""
    if len(bounds) > 1:
        return otherwise
    (bound,) = bounds
    return "" if bound is None else f"{bound:.4g}"


def _index_labels(elements: dict[int, Element]) -> list[str]:
    """The indices, by x, for as many as do not overlap; earlier ones win."""
    placed: dict[int, Element] = {}
    for x, element in elements.items():
        if all(abs(x - other) > _DIGIT * len(str(element.index)) + 2 for other in placed):
            placed[x] = element
    return [
        f'<text class="rli-index{" rli-offending" * element.offends}" x="{x}" y="{_HEIGHT - 3}">'
        f"{element.index:d}</text>"
        for x, element in placed.items()
    ]


def _bitmap(bitmap: Bitmap) -> Html:
    scale = min(_BITMAP_SIDE / bitmap.height, _BITMAP_WIDEST / bitmap.width, _PITCH)
    image = tag(
        "img",
        "bitmap",
        src=f"data:image/png;base64,{bitmap.png}",
        alt=bitmap.caption,
        width=max(round(bitmap.width * scale), _BITMAP_THINNEST),
        height=max(round(bitmap.height * scale), _BITMAP_THINNEST),
    )
    legend = (span("key", _swatch(colour), meaning) for colour, meaning in bitmap.legend)
    return span("figure drawn", image, span("caption", span("", bitmap.caption), fragment(*legend)))


def _swatch(colour: str) -> Html:
    return tag("svg", "swatch", tag("rect", "", width=10, height=10, fill=colour), width=10, height=10)
