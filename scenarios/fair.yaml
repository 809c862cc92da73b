name: fair
description: Four drones have room for 160 of 480 people, who shelter in camps that lie too far apart to serve at once.
area_m: [3000, 3000]
users:
  count: 480
  mobility: {name: groups, size: 40, radius_m: 200, min_speed_mps: 0.05, max_speed_mps: 0.2, max_pause_s: 1800}
drones:
  count: 4
  altitude_m: 150
  energy: zeng
radio:
  carrier_ghz: 2
  tx_power_dbm: 20
  sinr_threshold_db: 3
  frequencies: 4
  association: least-served
  channel: {name: al-hourani, environment: urban}
reward: {objective: fair-coverage}
metrics: [sum_rate_mbps, p5_rate_mbps]
controllers: [static, random, sweep, kmeans, pretrained, planner, mappo]
