extends: earthquake
name: skyline
description: The earthquake city, with control of altitude and power, a helicopter corridor and one surviving tower.
drones:
  altitude_range_m: [60, 600]
  separation_m: 50
radio:
  tx_power_range_dbm: [7, 27]
site:
  no_fly:
    - [[2250, 1500], [2750, 1500], [2750, 2650], [3600, 2650], [3600, 3050], [2250, 3050]]
  towers:
    - {xy_m: [1100, 1300], height_m: 40, tx_power_dbm: 37, capacity: 40}
