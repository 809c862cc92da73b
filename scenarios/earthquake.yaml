name: earthquake
description: Crews work through collapsed blocks of a dense city, calling in bursts.
area_m: [5000, 5000]
users:
  count: 400
  demand: {mean_on_s: 600, mean_off_s: 400}
  mobility:
    name: hotspots
    teams: 25
    work_s: 1800
    radius_m: 200
    sites:   # x, y and relative damage of an invented town
      - [750, 1000, 3]
      - [1330, 1580, 5]
      - [2080, 1170, 2]
      - [2500, 2420, 8]
      - [2920, 2830, 6]
      - [1920, 3170, 3]
      - [830, 3920, 4]
      - [2580, 4330, 2]
      - [3920, 4000, 5]
      - [4420, 2920, 2]
      - [4000, 1580, 4]
      - [4330, 670, 3]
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
controllers: [static, random, sweep, kmeans, pretrained, planner, mappo]
