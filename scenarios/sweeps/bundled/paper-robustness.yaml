format: 1
name: paper-robustness
description: The first paper's Figure 8, rebuilt. Noise, missing ranges and outliers are added to the test walk alone.
# The published figures are those that the paper's text gives, from one run on the authors' own measurements.
scenario: paper-ftm
estimators: [tracker, semantic, pso, svr, wls, huber]
seeds: 10
studies:
  - name: Noise
    vary:
      perturb.noise_m:
        values: [0, 0.25, 0.5, 1.0]
        label: Added range noise (m)
        published: {semantic: {mean_m: {0: 0.63, 0.25: 0.65, 1.0: 0.70}, p90_m: {0.25: 0.86, 1.0: 1.14}}}
  - name: Missing ranges
    vary:
      perturb.missing_share:
        values: [0, 0.1, 0.2, 0.3]
        label: Share of ranges removed
        published: {semantic: {mean_m: {0: 0.63, 0.3: 0.73}}}
  - name: Outliers
    vary:
      perturb.outlier_share:
        values: [0, 0.02, 0.05, 0.1]
        label: Share of ranges 2 to 4 m too long
        published: {semantic: {mean_m: {0: 0.63, 0.02: 0.51, 0.05: 0.45, 0.1: 0.54}, p90_m: {0.1: 1.25}}}
