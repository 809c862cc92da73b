"""Writes canyon.tif, the invented terrain of the `canyon` scenario: a winding gorge with two side valleys."""

from pathlib import Path

import numpy as np
import rasterio
import shapely

CELL_M, SIDE_M, MARGIN_M = 20, 4000, 100
FRAME = (
    "+proj=aeqd +lat_0=0 +lon_0=-30 +datum=WGS84"  # in the open Atlantic, so that nobody takes it for real
)

along_m = np.linspace(-200, SIDE_M + 200, 80)
rivers = shapely.MultiLineString(
    [
        np.column_stack([along_m, 2000 + 650 * np.sin(along_m / 480)]),
        [(1050, 2530), (1250, 3100), (1000, 3900)],
        [(2300, 1350), (2650, 800), (3400, 350)],
    ]
)
axis_m = np.arange(-MARGIN_M + CELL_M / 2, SIDE_M + MARGIN_M, CELL_M)
x_m, y_m = np.meshgrid(axis_m, axis_m[::-1])
from_river_m = shapely.distance(shapely.points(x_m, y_m), rivers)
walls = 1 - np.exp(-((from_river_m / 330) ** 2))
heights_m = 600 + 0.02 * x_m + walls * (330 + 45 * np.sin(x_m / 310) * np.cos(y_m / 270))
corner = rasterio.Affine(CELL_M, 0, -MARGIN_M, 0, -CELL_M, SIDE_M + MARGIN_M)
layout = {
    "width": len(axis_m),
    "height": len(axis_m),
    "count": 1,
    "dtype": "int16",
    "compress": "deflate",
    "predictor": 2,
}
with rasterio.open(
    Path(__file__).with_name("canyon.tif"), "w", crs=FRAME, transform=corner, **layout
) as raster:
    raster.write(heights_m.round().astype(np.int16), 1)
