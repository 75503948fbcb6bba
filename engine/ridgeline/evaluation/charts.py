"""The parts of a page that needs no other file: elements, tables and line charts. Text is only ever set as text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

WIDTH, HEIGHT, LEFT, BOTTOM, EDGE = 460, 300, 66, 46, 18


class Axis(NamedTuple):
    name: str
    ticks: dict[float, str]  # rising, with their labels
    logarithmic: bool = False

    def share(self, values: Iterable[float]) -> np.ndarray:
        """How far along the axis these lie. Those beyond it lie at its ends."""
        low, high = min(self.ticks), max(self.ticks)
        scale = np.log if self.logarithmic else np.asarray
        return (scale(np.clip(list(values), low, high)) - scale(low)) / (scale(high) - scale(low))


def tag(name: str, *children: Element | str, **attributes: object) -> Element:
    """An element with one text, or with other elements."""
    made = Element(name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()})
    made.text = "".join(each for each in children if isinstance(each, str))
    made.extend(each for each in children if isinstance(each, Element))
    return made


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Element:
    body = (tag("tr", *(tag("td", "" if each is None else str(each)) for each in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", each) for each in header)), *body)


def rate_axis(name: str, trials: int) -> Axis:
    """Down to the first power of ten under one in so many trials, where a rate of nothing is drawn."""
    decades = max(int(np.ceil(np.log10(max(trials, 1) + 1))), 1)
    ticks = {10.0**-power: f"{100 / 10**power:.{max(power - 2, 0)}f}%" for power in range(decades, -1, -1)}
    return Axis(name, ticks | {min(ticks): "none"}, logarithmic=True)


def chart(caption: str, across: Axis, up: Axis, points: Sequence[tuple[float, float]]) -> Element:
    right, floor = WIDTH - EDGE, HEIGHT - BOTTOM

    def xs(values: Iterable[float]) -> list[float]:
        return (LEFT + across.share(values) * (right - LEFT)).round(1).tolist()

    def ys(values: Iterable[float]) -> list[float]:
        return (floor - up.share(values) * (floor - EDGE)).round(1).tolist()

    parts = list[Element]()
    for x, label in zip(xs(across.ticks), across.ticks.values(), strict=True):
        parts += tag("path", d=f"M{x} {EDGE}V{floor}"), tag("text", label, x=x, y=floor + 17, text_anchor="middle")
    for y, label in zip(ys(up.ticks), up.ticks.values(), strict=True):
        parts += tag("path", d=f"M{LEFT} {y}H{right}"), tag("text", label, x=LEFT - 6, y=y + 4, text_anchor="end")
    drawn = dict.fromkeys(zip(xs(x for x, _ in points), ys(y for _, y in points), strict=True))
    parts += (
        tag("text", across.name, x=(LEFT + right) / 2, y=HEIGHT - 6, text_anchor="middle"),
        tag("text", up.name, transform=f"translate(12 {(EDGE + floor) / 2}) rotate(-90)", text_anchor="middle"),
        tag("polyline", points=" ".join(f"{x},{y}" for x, y in drawn)),
    )
    picture = tag("svg", *parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=caption)
    return tag("figure", picture, tag("figcaption", caption))
