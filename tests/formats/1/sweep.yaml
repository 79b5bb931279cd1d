format: 1
scenario: scenario.yaml
estimators: [ls, huber]
seeds: 2
vary:
  perturb.noise_m: [0, 1]
