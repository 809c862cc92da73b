extends: paper
name: teams
description: Ten teams of twenty wander the area on foot.
users:
  mobility: {name: groups, size: 20, radius_m: 200, min_speed_mps: 0.5, max_speed_mps: 1.5, max_pause_s: 60}
controllers: [static, random, sweep, kmeans, pretrained, planner, mappo]
