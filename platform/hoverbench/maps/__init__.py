"""Maps and elevation grids as they are issued. GDAL and PROJ load only when one is read."""
