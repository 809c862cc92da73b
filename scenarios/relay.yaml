name: relay
description: Drones fly from a base at the edge, with few airframes and batteries, and must relay its only link to the villages.
area_m: [5000, 3000]
base:
  xy_m: [0, 1500]
  airframes: 12
  batteries: 24
  recharge_s: 1800
  backhaul: {range_m: 1500}
users:
  count: 200
  mobility:
    name: hotspots
    teams: 20
    work_s: 3600
    radius_m: 150
    sites: [[1100, 600, 1], [2500, 2400, 2], [2900, 700, 2], [4200, 2300, 3], [4500, 900, 3]]
drones:
  count: 6
  altitude_m: 120
  speed_mps: 15
  max_move_m: 600
  capacity: 50
  energy: zeng
radio:
  carrier_ghz: 2
  sinr_threshold_db: 3
  frequencies: 3
  channel: {name: al-hourani, environment: urban}
controllers: [static, random, sweep, stations, kmeans, pretrained, planner]
