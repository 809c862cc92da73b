# The paper's Table 1. docs/model.md marks each value that the paper leaves open.
name: paper
description: Rescuers sweep a 3 km square from ten centres.
area_m: [3000, 3000]
steps: 60
step_s: 60
wind_mps: [0, 0]
users:
  count: 200
  height_m: 1.5
  mobility: {name: blanket-search, centres: 10, speed_mps: 0.8, spread_m: 20, start_depth_m: 100}
drones:
  count: 5
  start: random            # or one [x, y] a drone
  altitude_m: 16
  speed_mps: 10
  climb_mps: 3
  max_move_m: 300
  capacity: 40
  battery_wh: 130
  reserve: 0.2
  energy: {name: multirotor, air_density: 1.0}   # the paper's density lacks the sea-level 1.225
radio:
  carrier_ghz: 1
  tx_power_dbm: 27
  bandwidth_mhz: 20
  noise_figure_db: 9
  sinr_threshold_db: 0
  frequencies: 1
  channel: {name: free-space, excess_loss_db: 1}
reward: {energy_weight: 0.1}
evaluation: {episodes: 100, seed: 0}
controllers: [static, random, sweep, ippo, mappo]
