"""One episode for several controllers side by side, as a self-contained page or a GIF."""

import base64
import io
import json
import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.reports.pages import render_page
from hoverbench.reports.text import one_line
from hoverbench.simulation.frames import Backdrop, Frame, station_colour
from hoverbench.simulation.picture import draw_frame

Flights = Mapping[str, list[Frame]]
_UNITS = 10_000  # across the area; int16 leaves room for users who stray outside it


def replay_data(backdrop: Backdrop, flights: Flights) -> dict[str, Any]:
    """What templates/replay.js draws."""

    def packed(frames: list[Frame], field: str, scale: Any = 1) -> str | None:
        if getattr(frames[0], field) is None:
            return None
        values: Array = np.array([getattr(frame, field) for frame in frames]) * scale
        return base64.b64encode(values.round().clip(-32_000, 32_000).astype("<i2").tobytes()).decode()

    first, per_metre = next(iter(flights.values())), _UNITS / np.array(backdrop.area_m)
    return {
        "backdrop": vars(backdrop) | {"ground_m": None},
        "shade": backdrop.shade().tolist() if backdrop.ground_m else None,
        "units": _UNITS,
        "colours": [station_colour(k) for k in range(len(first[0].on_air) + len(backdrop.towers_m))],
        "seconds": [frame.step * backdrop.step_s for frame in first],
        "shown": len(first[0].server),
        "users": packed(first, "user_xy_m", per_metre),  # the same for every controller
        "flights": [
            {
                "name": name,
                "coverage": [round(frame.coverage, 3) for frame in frames],
                "drones": packed(frames, "drone_xy_m", per_metre),
                "battery": packed(frames, "battery", 100),
                "onAir": packed(frames, "on_air"),
                "server": packed(frames, "server"),
                "altitude": packed(frames, "altitude_m"),
                "power": packed(frames, "tx_power_dbm"),
                "relieved": packed(frames, "relieved"),
                "nextHop": packed(frames, "next_hop"),
            }
            for name, frames in flights.items()
        ],
    }


def replay_page(title: str, backdrop: Backdrop, flights: Flights) -> str:
    return render_page("replay.html", title=title, names=list(flights), data=replay_data(backdrop, flights))


def replay_script(backdrop: Backdrop, flights: Flights) -> str:
    """For pages that share their flights."""
    return f"(window.replays ??= []).push({json.dumps(replay_data(backdrop, flights))});"


def replay_gif(backdrop: Backdrop, flights: Flights, size_px: int = 290) -> bytes:
    from PIL import Image, ImageDraw, ImageFont

    from hoverbench.reports import fonts

    columns = len(flights) if len(flights) <= 3 else math.ceil(math.sqrt(len(flights)))
    names = [fonts.drawable(one_line(name)[:100]) for name in flights]
    headings = [textwrap.fill(name, 34) for name in names]
    font = ImageFont.truetype(fonts.font_file("".join(names)), 13)
    heading_px, pictures = 22 + 16 * max(heading.count("\n") + 1 for heading in headings), []
    for count, now in enumerate(next(iter(flights.values())), 1):
        panels = [draw_frame(frames[:count], backdrop, size_px) for frames in flights.values()]
        width_px, height_px = max(panels[0].width, size_px), panels[0].height + heading_px
        picture = Image.new("RGB", (columns * width_px, -(-len(panels) // columns) * height_px + 20), "white")
        pen = ImageDraw.Draw(picture)
        for k, (panel, (name, frames)) in enumerate(
            zip(panels, zip(headings, flights.values(), strict=True), strict=True)
        ):
            x, y = k % columns * width_px, k // columns * height_px
            picture.paste(panel, (x, y + heading_px))
            pen.text(
                (x + 12, y + 6),
                f"{name}\n{frames[count - 1].coverage:.0%} served",
                "black",
                font,
            )
        legend = f"minute {now.step * backdrop.step_s / 60:.0f}    x unserved"
        pen.text((12, picture.height - 24), legend, "#555555", font)
        pictures.append(picture.quantize(32, dither=Image.Dither.NONE, method=Image.Quantize.FASTOCTREE))
    out = io.BytesIO()
    pictures[0].save(out, "GIF", save_all=True, append_images=pictures[1:], duration=140, loop=0)
    return out.getvalue()
