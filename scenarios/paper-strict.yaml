extends: paper
name: paper-strict
description: The paper's scenario with its stricter threshold of 5 dB.
radio: {sinr_threshold_db: 5}
controllers: [static, random, sweep, kmeans, pretrained, planner, mappo]
