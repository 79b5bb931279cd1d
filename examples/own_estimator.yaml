description: A weighted centroid beside two bundled estimators.
scenario: demo
estimators:
  - {name: "own_estimator:Centroid", label: centroid}  # own_estimator.py is beside this file
  - huber
  - tracker
seeds: 5
studies:
  - name: Damage
    vary:
      perturb.noise_m: {values: [0, 1, 2], label: Added range noise (m)}
      perturb.missing_share: {values: [0, 0.3, 0.6], label: Share of ranges removed}
  - name: Tuning
    vary:
      options.centroid.power: {min: 1, max: 4, steps: 4, label: Power of the centroid's weights}
