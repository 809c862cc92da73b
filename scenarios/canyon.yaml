name: canyon
description: Crews work along a winding gorge 300 m deep, whose walls hide them from a drone over the next bend.
area_m: [4000, 4000]
site:
  origin: [0, -30]
  terrain: canyon.tif   # invented by make_canyon.py
users:
  count: 160
  mobility:
    name: hotspots
    teams: 16
    work_s: 7200
    radius_m: 80
    sites:   # on the floors of the valleys
      - [200, 2260]
      - [750, 2650]
      - [1200, 3300]
      - [1050, 3750]
      - [1500, 2010]
      - [1900, 1530]
      - [2260, 1350]
      - [2700, 770]
      - [3250, 440]
      - [3000, 1980]
      - [3400, 2470]
      - [3850, 2640]
drones:
  count: 3
  altitude_m: 60
  capacity: 60
  energy: zeng
radio:
  carrier_ghz: 2
  tx_power_dbm: 20
  sinr_threshold_db: 3
  frequencies: 3
controllers: [static, random, sweep, stations, kmeans, pretrained, planner]
