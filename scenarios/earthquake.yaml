name: earthquake
description: Crews work through collapsed blocks of a dense city, calling in bursts.
area_m: [3000, 3000]
users:
  count: 400
  demand: {mean_on_s: 600, mean_off_s: 400}
  mobility:
    name: hotspots
    teams: 25
    work_s: 1800
    radius_m: 120
    sites:   # x, y and relative damage of an invented town
      - [450, 600, 3]
      - [800, 950, 5]
      - [1250, 700, 2]
      - [1500, 1450, 8]
      - [1750, 1700, 6]
      - [1150, 1900, 3]
      - [500, 2350, 4]
      - [1550, 2600, 2]
      - [2350, 2400, 5]
      - [2650, 1750, 2]
      - [2400, 950, 4]
      - [2600, 400, 3]
drones:
  count: 6
  altitude_m: 300
  capacity: 50
  energy: zeng
radio:
  carrier_ghz: 2
  sinr_threshold_db: 5
  frequencies: 3
  channel: {name: al-hourani, environment: dense-urban}
controllers: [static, random, sweep, kmeans, planner, mappo]
