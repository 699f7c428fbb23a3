"""Redraw an SVG file that matplotlib wrote, so that a stored figure can become a vector PDF."""

import base64
import io
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import BboxImage, imread
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, Transform, TransformedBbox

_LINK = "{http://www.w3.org/1999/xlink}href"
_NUMBER = re.compile(r"-?[\d.]+(?:e[-+]?\d+)?")
_CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "C": Path.CURVE4}
_MOVES: dict[str, Any] = {
    "translate": lambda x, y=0: Affine2D().translate(x, y),
    "scale": lambda *factors: Affine2D().scale(*factors),
    "rotate": lambda degrees: Affine2D().rotate_deg(degrees),
    "matrix": Affine2D.from_values,
}


def redrawn(svg: bytes) -> Figure | None:
    """None if the file has more than outlines and pictures, such as hatching or live text."""
    try:
        return _Drawing(ElementTree.fromstring(svg)).figure
    except (ElementTree.ParseError, LookupError, TypeError, ValueError):
        return None


class _Drawing:
    def __init__(self, root: ElementTree.Element) -> None:
        *_, width, height = _numbers(root.attrib["viewBox"])
        self.figure = Figure(figsize=(width / 72, height / 72))
        self.figure.set_layout_engine("none")
        self.named = {each.get("id"): each for each in root.iter()}
        to_fractions = Affine2D().scale(1 / width, -1 / height).translate(0, 1)
        self.page = to_fractions + self.figure.transFigure
        for artist in self._artists(root, np.eye(3), {}):
            self.figure.add_artist(artist).set_zorder(1)  # painted in the file's order

    def _artists(
        self, element: ElementTree.Element, matrix: np.ndarray, style: dict[str, str]
    ) -> Iterator[Artist]:
        tag, given = element.tag.rpartition("}")[2], element.attrib
        for move, arguments in re.findall(r"(\w+)\((.*?)\)", given.get("transform", "")):
            matrix = matrix @ _MOVES[move](*_numbers(arguments)).get_matrix()
        style = style | {key: given[key] for key in ("clip-path", "opacity") if key in given}
        style |= dict(re.findall(r"([\w-]+): ?([^;]+)", given.get("style", "")))
        if tag in ("svg", "g"):
            for child in element:
                yield from self._artists(child, matrix, style)
        elif tag == "use":
            shift = Affine2D().translate(float(given.get("x", 0)), float(given.get("y", 0)))
            yield from self._artists(
                self.named[given[_LINK][1:]], matrix @ shift.get_matrix(), style
            )
        elif tag == "image":
            yield self._clipped(_picture(element, Affine2D(matrix), self.page), style)
        elif tag == "path" and given.get("d", "").strip():
            yield self._clipped(_outline(given["d"], Affine2D(matrix) + self.page, style), style)
        elif tag not in ("path", "defs", "metadata", "title"):
            raise ValueError(tag)

    def _clipped(self, artist: Artist, style: dict[str, str]) -> Artist:
        if "clip-path" in style:
            box = _box(self.named[style["clip-path"][len("url(#") : -1]][0])
            artist.set_clip_box(TransformedBbox(box, self.page))
        return artist


def _numbers(text: str) -> list[float]:
    return list(map(float, _NUMBER.findall(text)))


def _box(element: ElementTree.Element) -> Bbox:
    x, y = (float(element.get(key, 0)) for key in "xy")
    return Bbox.from_bounds(x, y, float(element.attrib["width"]), float(element.attrib["height"]))


def _outline(steps: str, transform: Transform, style: dict[str, str]) -> PathPatch:
    points, codes = [], []
    for letter, text in re.findall(r"([MLQCz])([^MLQCz]*)", steps):
        numbers = _numbers(text) or [0, 0]
        points += numbers
        codes += [_CODES.get(letter, Path.CLOSEPOLY)] * (len(numbers) // 2)

    def paint(part: str, default: str) -> tuple[float, ...]:
        opacity = float(style.get("opacity", 1)) * float(style.get(f"{part}-opacity", 1))
        return to_rgba(style.get(part, default), opacity)

    width, dashes = float(style.get("stroke-width", 1)), style.get("stroke-dasharray")
    return PathPatch(
        Path(np.reshape(points, (-1, 2)), codes),
        transform=transform,
        facecolor=paint("fill", "black"),
        edgecolor=paint("stroke", "none"),
        linewidth=width,
        linestyle=(0, [each / width for each in _numbers(dashes)]) if dashes and width else "-",
        capstyle=style.get("stroke-linecap", "butt").replace("square", "projecting"),
        joinstyle=style.get("stroke-linejoin", "round"),
        snap=False,
    )


def _picture(element: ElementTree.Element, move: Affine2D, page: Transform) -> BboxImage:
    (left, top), (right, bottom) = move.transform(_box(element).get_points())
    pixels = imread(io.BytesIO(base64.b64decode(element.attrib[_LINK].split(",")[1])))
    if top > bottom:  # matplotlib stores a picture upside down, and has the file turn it over
        top, bottom, pixels = bottom, top, pixels[::-1]
    box = TransformedBbox(Bbox([[left, top], [right, bottom]]), page)
    picture = BboxImage(box, interpolation="nearest")
    picture.set_data(pixels)
    return picture
