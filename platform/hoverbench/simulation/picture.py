"""A frame as a small picture, for `rgb_array` rendering and GIFs."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hoverbench.simulation.backhaul import CUT_OFF, TO_MAST
from hoverbench.simulation.frames import RELIEF_COLOUR, SITE_COLOUR, UNSERVED, Backdrop, Frame, station_colour

if TYPE_CHECKING:
    from PIL.Image import Image

_GROUND, _ZONE = "#F7F7F4", "#F3D9D4"


def draw_frame(frames: list[Frame], backdrop: Backdrop, size_px: int = 480) -> "Image":
    """The last frame, with trails through the earlier ones. Unserved users are black crosses."""
    from PIL import Image, ImageDraw

    margin_px, frame = 12, frames[-1]
    scale = (size_px - 2 * margin_px) / max(backdrop.area_m)
    width_px, height_px = (round(side_m * scale) + 2 * margin_px for side_m in backdrop.area_m)
    image = Image.new("RGB", (width_px, height_px), "white")
    pen = ImageDraw.Draw(image)

    def pixels(xy_m: Any) -> list[tuple[float, float]]:
        return [
            (margin_px + x * scale, height_px - margin_px - y * scale) for x, y in np.asarray(xy_m).tolist()
        ]

    pen.rectangle((margin_px, margin_px, width_px - margin_px, height_px - margin_px), _GROUND, "#BBBBBB")
    if backdrop.ground_m:
        hills = Image.fromarray(backdrop.shade()).resize(
            (width_px - 2 * margin_px, height_px - 2 * margin_px)
        )
        image.paste(hills, (margin_px, margin_px))
    for ring in backdrop.areas_m:
        pen.polygon(pixels(ring), None, SITE_COLOUR)
    pen.point(pixels([site[:2] for site in backdrop.sites_m]), SITE_COLOUR)
    for ring in sorted(backdrop.no_fly, key=lambda ring: -abs(_signed_area(ring))):
        pen.polygon(pixels(ring), _ZONE if _signed_area(ring) > 0 else _GROUND, "#B3261E")
    for (x, y), server in zip(pixels(frame.user_xy_m), frame.server, strict=True):
        if server >= 0:
            pen.ellipse((x - 2, y - 2, x + 2, y + 2), station_colour(server))
        elif server == UNSERVED:
            pen.line((x - 2, y - 2, x + 2, y + 2), "black")
            pen.line((x - 2, y + 2, x + 2, y - 2), "black")
    for station, (x, y) in enumerate(pixels(backdrop.towers_m), len(frame.on_air)):
        pen.rectangle((x - 5, y - 5, x + 5, y + 5), station_colour(station), "black")
    if backdrop.base_m:
        (base,), drones = pixels([backdrop.base_m]), pixels(frame.drone_xy_m)
        for u, place in enumerate(drones):
            if frame.relieved is not None and frame.relieved[u]:
                pen.line([base, place], RELIEF_COLOUR, 2)
            if frame.next_hop is not None and frame.next_hop[u] != CUT_OFF:
                pen.line(
                    [place, base if frame.next_hop[u] == TO_MAST else drones[frame.next_hop[u]]], "black", 2
                )
        pen.regular_polygon((*base, 8), 4, rotation=45, fill=RELIEF_COLOUR, outline="black")
    for u, trail_m in enumerate(np.stack([past.drone_xy_m for past in frames], axis=1)):
        colour, trail = station_colour(u), pixels(trail_m)
        x, y = trail[-1]
        pen.line(trail, colour)
        pen.regular_polygon((x, y, 9), 3, fill=colour if frame.on_air[u] else "white", outline="black")
        pen.rectangle((x - 8, y + 7, x + 8, y + 10), "white", "#555555")
        pen.rectangle((x - 8, y + 7, x - 8 + 16 * frame.battery[u], y + 10), "#555555")
        pen.text(
            (x + 9, y - 10),
            str(u) if frame.altitude_m is None else f"{u}: {frame.altitude_m[u]:.0f} m",
            "black",
        )
    return image


def _signed_area(ring: Any) -> float:
    """Negative for a hole."""
    x, y = np.transpose(ring)
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
