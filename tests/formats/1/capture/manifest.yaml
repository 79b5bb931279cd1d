{format: 1, simulated: true, height_m: 1.2, scenario: stored, seed: 4}
