name: wildfire
description: Fire crews range over 6 km of countryside, under Matrice 100s that carry 500 g.
area_m: [6000, 6000]
users:
  count: 180
  mobility: {name: groups, size: 12, size_deviation: 4, radius_m: 150, min_speed_mps: 0.5, max_speed_mps: 3, max_pause_s: 600}
drones:
  count: 6
  altitude_m: 100
  max_move_m: 500
  battery_wh: 99.9
  energy: {name: measured, preset: matrice-100, payload_g: 500}
radio:
  carrier_ghz: 0.7
  tx_power_dbm: 20
  bandwidth_mhz: 10
  sinr_threshold_db: 3
  frequencies: 2
  channel: 3gpp-rma
controllers: [static, random, sweep, kmeans, pretrained, planner, mappo]
