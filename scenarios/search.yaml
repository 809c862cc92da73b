name: search
description: Five drones with short sight must find eight parties that are stranded somewhere in 5 km of country.
area_m: [5000, 5000]
users:
  count: 200
  mobility: {name: groups, size: 25, size_deviation: 8, radius_m: 150, min_speed_mps: 0.05, max_speed_mps: 0.3, max_pause_s: 1800}
drones:
  count: 5
  altitude_m: 120
  sensing_m: 800
  separation_m: 50
  energy: zeng
radio:
  carrier_ghz: 2
  tx_power_dbm: 18
  sinr_threshold_db: 3
  frequencies: 5
  channel: {name: al-hourani, environment: urban}
controllers: [static, random, sweep, scout, kmeans, planner, mappo, mappo-nearby]
