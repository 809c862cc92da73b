# The paper's experiments. To start your own study: hoverbench reproduce --print > my-study.yaml
title: Does the paper hold?
description: >-
  The paper's code and figures were not available, and it omits many values. Each verdict is about
  hoverbench's stated reading of the paper, not about its authors.
scenario: paper
learner: mappo
seeds: 3

figures:
  - {title: "Figure 3: the rescuers' tracks", kind: users, controllers: [static]}
  - title: "Figure 4: two against three hidden layers, with 4 drones at 5 dB"
    kind: learning
    controllers: [learner, "learner:depth=3"]
    set: &depth-case {drones.count: 4, radio.sinr_threshold_db: 5}
  - {title: "Figure 5: convergence for 3 to 6 drones", kind: learning, sweep: &fleets {drones.count: [3, 4, 5, 6]}}
  - title: "Figure 6: a threshold of 0 against 5 dB"
    kind: sweep
    metric: served
    sweep: {drones.count: [3, 4, 5, 6], radio.sinr_threshold_db: [0, 5]}
  - {title: "Figure 7a: coverage by fleet size", kind: sweep, metric: coverage, sweep: *fleets}
  - {title: "Figure 7b: reward by fleet size", kind: sweep, metric: reward, sweep: *fleets}
  - {title: "Figure 7c: energy by fleet size", kind: sweep, metric: energy_kj, sweep: *fleets}
  - {title: "Figure 8: the drones' paths", kind: paths, controllers: &all [static, random, sweep, learner]}
  - {title: "Figure 9: MAPPO against the three heuristics", kind: sweep, controllers: *all, sweep: *fleets}
  - title: "Figure 10a: energy with and without the energy term"
    kind: intervals
    metric: energy_kj
    sweep: &weights {reward.energy_weight: [0, 0.1]}
  - {title: "Figure 10b: coverage with and without the energy term", kind: mission, sweep: *weights}

# A measure is a mean, or with `over` a ratio of means, on 5 drones unless it says otherwise.
# "About" is read as within a third of the stated change, and "equal" as within 1%.
claims:
  - claim: MAPPO covers 10-45% more than static
    reported: 10-45% more
    measures: [{label: ratio, over: {controller: static}, within: [1.10, 1.45]}]
    vary: true
  - claim: MAPPO covers 10-45% more than random
    reported: 10-45% more
    measures: [{label: ratio, over: {controller: random}, within: [1.10, 1.45]}]
  - claim: MAPPO covers 10-45% more than sweep
    reported: 10-45% more
    measures: [{label: ratio, over: {controller: sweep}, within: [1.10, 1.45]}]
    vary: true
  - claim: With 4 drones, about 45% more than the constant deployment, read as static
    reported: about 45% more
    measures: [{label: ratio, set: {drones.count: 4}, over: {controller: static}, within: [1.30, 1.60]}]
  - claim: With 4 drones, about 45% more than the constant deployment, read as sweep
    reported: about 45% more
    measures: [{label: ratio, set: {drones.count: 4}, over: {controller: sweep}, within: [1.30, 1.60]}]
  - claim: Five drones reach full coverage
    reported: 100%
    measures: [{label: coverage, within: [0.95, null]}]
    vary: true
  - claim: Six drones cover less than five
    reported: less
    measures: [{label: ratio, of: {set: {drones.count: 6}}, over: {}, within: [null, 1]}]
    vary: true
  - claim: Energy doubles from three drones to six
    reported: doubles
    measures:
      - {label: ratio, metric: energy_kj, of: {set: {drones.count: 6}}, over: {set: {drones.count: 3}}, within: [1.9, 2.1]}
  - claim: At 5 dB, five or six drones serve nobody
    reported: 0 users
    measures:
      - {label: five serve, metric: served, set: {drones.count: 5, radio.sinr_threshold_db: 5}, within: [null, 1]}
      - {label: six serve, metric: served, set: {drones.count: 6, radio.sinr_threshold_db: 5}, within: [null, 1]}
  - claim: The energy term saves about 3% at equal coverage
    reported: about 3%
    measures:
      - {label: energy ratio, metric: energy_kj, over: &free {set: {reward.energy_weight: 0}}, within: [0.96, 0.98]}
      - {label: coverage ratio, over: *free, within: [0.99, 1.01]}
    vary: true
  - claim: Two hidden layers end better than three
    reported: better
    measures:
      - {label: reward ratio, metric: reward, set: *depth-case, over: {controller: "learner:depth=3"}, within: [1, null]}

# Values that the paper leaves open. The scenario has a spread of 20 m, a start within 100 m, and a weight of 0.1 a kJ.
variations:
  spread 5 m: {users.mobility.spread_m: 5}
  spread 60 m: {users.mobility.spread_m: 60}
  start within 1000 m: {users.mobility.start_depth_m: 1000}
  energy weight 1: {reward.energy_weight: 1}
