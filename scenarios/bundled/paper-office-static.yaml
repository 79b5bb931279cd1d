# Section 5.1 of the second paper. The room's size, its RT60 and the anchors' places are the paper's. Its furniture,
# points and routes are only in figures, so ours follow its prose. docs/second-paper.md says how hard it is, and why.
description: The second paper's office. A phone stands at five points for 60 frames each, among people who walk about.
site:
  name: office
  air: {temperature_c: 22, humidity_pct: 45}
  floors:
    - height_m: 3.0
      rt60_s: 0.5
      floor_material: linoleum
      ceiling_material: plasterboard
      walls:  # 7.87 by 10.33 m between their faces
        - {points: [[7.97, 10.43], [-0.1, 10.43], [-0.1, -0.1], [7.97, -0.1]], thickness_m: 0.2}
        - {points: [[7.97, -0.1], [7.97, 10.43]], thickness_m: 0.2, material: glass}
      obstacles:  # desks
        - {polygon: [[2.7, 4.6], [4.7, 4.6], [4.7, 7.8], [2.7, 7.8]]}
        - {polygon: [[0.2, 0.1], [3.2, 0.1], [3.2, 0.9], [0.2, 0.9]]}
        - {polygon: [[4.6, 0.1], [7.6, 0.1], [7.6, 0.9], [4.6, 0.9]]}
  frame_s: 0.5
  anchors:  # wide speakers that face down and a little inwards; uneven slots tell them apart
    - {id: a0, position: [7.088, 9.895, 2.531], offset_s: 0.0, aim: [6.51, 9.27, 1.2], beam_deg: 360}
    - {id: a1, position: [0.303, 9.895, 2.351], offset_s: 0.1, aim: [0.88, 9.27, 1.2], beam_deg: 360}
    - {id: a2, position: [0.303, 2.519, 2.513], offset_s: 0.22, aim: [0.88, 3.14, 1.2], beam_deg: 360}
    - {id: a3, position: [7.088, 2.519, 2.513], offset_s: 0.375, aim: [6.51, 3.14, 1.2], beam_deg: 360}
walkers:
  - route:
      - {at: [1.3, 3.6], wait_s: 30}  # near an anchor
      - {at: [3.7, 4.2], wait_s: 30}  # at the end of the desks
      - {at: [6.9, 6.0], wait_s: 30}  # near the glass
      - {at: [5.2, 8.4], wait_s: 30}  # between the desks and an anchor
      - {at: [2.3, 6.8], wait_s: 30}  # behind a screen
reality:
  truth_at_stops_only: true
  people: 9
  obstacles:  # a screen along the desks and a cabinet, which the plan does not show
    - {polygon: [[3.65, 4.8], [3.75, 4.8], [3.75, 7.6], [3.65, 7.6]], height_m: 1.4, material: fabric}
    - {polygon: [[3.2, 9.8], [4.4, 9.8], [4.4, 10.3], [3.2, 10.3]], height_m: 1.9, material: metal}
  position_error_m: 0.02  # of the anchors' survey
  air: {temperature_c: 25, humidity_pct: 45}
  sound: {jitter_s: 2.0e-5}
  cameras: {}
  ble: {delay_s: 0.15, loss: 0.1}
  steps: {}
estimators: [tracker, {name: tracker, online: true}, peak, gated, map, mmse, mapse, gcc-phat, vision, acoustic-pdr]
published:  # section 5.2; peak was measured with nobody in the room
  peak: {mean_m: 0.214, rmse_m: 0.270, p50_m: 0.163, p95_m: 0.551}
  gated: {mean_m: 0.147, rmse_m: 0.193, p50_m: 0.112, p95_m: 0.370}
  map: {mean_m: 0.090, rmse_m: 0.116, p50_m: 0.066, p95_m: 0.230}
  mmse: {mean_m: 0.085, p50_m: 0.061}
  mapse: {mean_m: 0.073, rmse_m: 0.096, p50_m: 0.056, p95_m: 0.185}
  mapse-ranging: {rmse_m: 0.049}  # section 5.3
