name: storm
description: Teams move in a strong wind, while swaps leave gaps and drones fail.
wind_mps: [12, 5]
users:
  count: 200
  mobility: {name: groups, size: 20, radius_m: 200, max_pause_s: 300}
drones:
  count: 6
  altitude_m: 60
  battery_wh: 100
  swap_s: 180
  failures: {rate_per_h: 0.5, replace_s: 600}
  energy: zeng
radio:
  sinr_threshold_db: 3
  channel: {name: log-distance, exponent: 2.7, shadowing_db: 3}
controllers: [static, random, sweep, kmeans, pretrained, planner, mappo]
