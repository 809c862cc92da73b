"""A simulator's state as a picture, for `rgb_array` rendering and replays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.simulation.simulator import Simulator

if TYPE_CHECKING:
    from PIL.Image import Image

# Paul Tol's muted scheme, which colour-blind readers can tell apart.
DRONE_COLOURS = ("#332288", "#117733", "#CC6677", "#44AA99", "#AA4499", "#999933", "#882255", "#88CCEE")
UNSERVED, INACTIVE = -1, -2
_MOST_USERS = 1000


@dataclass
class Frame:
    step: int
    coverage: float
    drone_xy_m: Array  # (U, 2)
    battery: Array  # (U,)
    on_air: Array  # (U,)
    user_xy_m: Array  # (n, 2), an even sample of a large crowd
    server: Array  # (n,), a drone, UNSERVED or INACTIVE


def take_frame(simulator: Simulator) -> Frame:
    """The first episode of the batch."""
    active, server = simulator.active[0], simulator.service.server[0]
    shown = slice(None, None, -(-len(active) // _MOST_USERS))
    return Frame(
        step=simulator.step_count,
        coverage=float((server >= 0).sum() / active.sum()) if active.any() else 1.0,
        drone_xy_m=simulator.drone_xy_m[0].copy(),
        battery=simulator.battery[0],
        on_air=simulator.service.on_air[0].copy(),
        user_xy_m=simulator.user_xy_m[0, shown].copy(),
        server=np.where(active, server, INACTIVE)[shown],
    )


def draw_frame(frames: list[Frame], area_m: tuple[float, float], size_px: int = 480) -> "Image":
    """The last frame, with trails through the earlier ones. Unserved users are black crosses."""
    from PIL import Image, ImageDraw

    margin_px, frame = 12, frames[-1]
    scale = (size_px - 2 * margin_px) / max(area_m)
    width_px, height_px = (round(side_m * scale) + 2 * margin_px for side_m in area_m)
    image = Image.new("RGB", (width_px, height_px), "white")
    pen = ImageDraw.Draw(image)

    def pixels(xy_m: Array) -> list[tuple[float, float]]:
        return [(margin_px + x * scale, height_px - margin_px - y * scale) for x, y in xy_m.tolist()]

    pen.rectangle((margin_px, margin_px, width_px - margin_px, height_px - margin_px), "#F7F7F4", "#BBBBBB")
    for (x, y), server in zip(pixels(frame.user_xy_m), frame.server, strict=True):
        if server >= 0:
            pen.ellipse((x - 2, y - 2, x + 2, y + 2), DRONE_COLOURS[server % len(DRONE_COLOURS)])
        elif server == UNSERVED:
            pen.line((x - 2, y - 2, x + 2, y + 2), "black")
            pen.line((x - 2, y + 2, x + 2, y - 2), "black")
    for u, trail_m in enumerate(np.stack([past.drone_xy_m for past in frames], axis=1)):
        colour, trail = DRONE_COLOURS[u % len(DRONE_COLOURS)], pixels(trail_m)
        x, y = trail[-1]
        pen.line(trail, colour)
        pen.regular_polygon((x, y, 9), 3, fill=colour if frame.on_air[u] else "white", outline="black")
        pen.rectangle((x - 8, y + 7, x + 8, y + 10), "white", "#555555")
        pen.rectangle((x - 8, y + 7, x - 8 + 16 * frame.battery[u], y + 10), "#555555")
    return image
