# Section 5.1 of the second paper. The corridor's size, its RT60 and the anchors' height are the paper's. Its anchor
# coordinates lie outside the corridor, so we place our own. docs/second-paper.md says how hard it is, and why.
description: The second paper's corridor. A phone stands at five points for 60 frames each, and someone walks past.
site:
  name: corridor
  air: {temperature_c: 22, humidity_pct: 45}
  floors:
    - height_m: 3.0
      rt60_s: 0.8
      floor_material: linoleum
      ceiling_material: plasterboard
      walls:  # 20 by 1.68 m between their faces
        - {points: [[-0.1, -0.1], [20.1, -0.1], [20.1, 1.78], [-0.1, 1.78], [-0.1, -0.1]], thickness_m: 0.2}
  frame_s: 0.5
  anchors:  # two pairs that face each other; uneven slots tell them apart
    - {id: a0, position: [5, 0.1, 2.52], offset_s: 0.0, aim: [10, 0.84, 1.2], beam_deg: 80}
    - {id: a1, position: [15, 0.1, 2.52], offset_s: 0.1, aim: [10, 0.84, 1.2], beam_deg: 80}
    - {id: a2, position: [15, 1.58, 2.52], offset_s: 0.22, aim: [10, 0.84, 1.2], beam_deg: 80}
    - {id: a3, position: [5, 1.58, 2.52], offset_s: 0.375, aim: [10, 0.84, 1.2], beam_deg: 80}
walkers:
  - route:
      - {at: [6.5, 0.84], wait_s: 30}
      - {at: [8.2, 0.5], wait_s: 30}
      - {at: [10, 0.84], wait_s: 30}
      - {at: [11.8, 1.2], wait_s: 30}
      - {at: [13.5, 0.84], wait_s: 30}
reality:
  truth_at_stops_only: true
  people: 1
  position_error_m: 0.02  # of the anchors' survey
  air: {temperature_c: 25, humidity_pct: 45}
  sound: {jitter_s: 2.0e-5}
  cameras: {}
  ble: {delay_s: 0.15, loss: 0.1}
  steps: {}
estimators: [tracker, {name: tracker, online: true}, peak, gated, map, mmse, mapse, gcc-phat, vision, acoustic-pdr]
published:  # section 5.4
  mapse: {mean_m: 0.109, p50_m: 0.086, p95_m: 0.174}
