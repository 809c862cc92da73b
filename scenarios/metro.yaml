name: metro
description: Fifty drones over a 10 km city, with 5,000 people moving in crowds.
area_m: [10000, 10000]
users:
  count: 5000
  mobility: {name: groups, size: 50, size_deviation: 20, radius_m: 250, max_pause_s: 600}
drones:
  count: 50
  altitude_m: 200
  capacity: 120
  energy: zeng
radio:
  carrier_ghz: 2
  sinr_threshold_db: 3
  frequencies: 3
  channel: {name: al-hourani, environment: urban}
evaluation: {episodes: 10}
controllers: [static, random, sweep, kmeans, pretrained, planner]
