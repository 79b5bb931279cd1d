format: 1
name: ap-count
description: How many APs does a floor need? The first paper's floor with 3 to 16 of its APs, with and without a survey.
scenario: paper-ftm
estimators:
  - tracker
  - {name: tracker, label: tracker-no-survey, survey: false}
  - pso
  - wknn
  - wls
  - huber
seeds: 10
studies:
  - name: Installed APs
    vary:
      perturb.keep_aps: {values: [3, 4, 5, 6, 8, 10, 12, 16], label: APs installed}
  - name: Dead APs
    vary:
      perturb.dead_aps: {values: [0, 2, 4, 6, 8, 10, 12], label: "APs that die after the survey, of 16"}
