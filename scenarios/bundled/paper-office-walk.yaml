# Section 5.1 of the second paper. The room's size, its RT60 and the anchors' places are the paper's. Its furniture,
# points and routes are only in figures, so ours follow its prose. docs/second-paper.md says how hard it is, and why.
description: The second paper's office. A phone goes round it for 200 frames, among people who walk about.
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
duration_s: 100
walkers:
  - speed_m_s: 1.25
    loop: true
    route: [
      [1.3, 3.6], [3.7, 4.2], [6.6, 1.6], [7.2, 6.0], [5.2, 8.4],
      [6.4, 9.6], [1.0, 9.4], [2.3, 6.8], [0.7, 5.0], [0.9, 1.6],
    ]
reality:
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
published:  # sections 5.2 and 5.5; peak was measured with nobody in the room
  peak: {mean_m: 0.274, rmse_m: 0.346, p50_m: 0.222, p95_m: 0.669}
  gated: {mean_m: 0.196, rmse_m: 0.228, p95_m: 0.403}
  map: {mean_m: 0.147, rmse_m: 0.180, p50_m: 0.125, p95_m: 0.367}
  mmse: {mean_m: 0.129, rmse_m: 0.164, p50_m: 0.109, p95_m: 0.342}
  mapse: {mean_m: 0.115, rmse_m: 0.142, p50_m: 0.102, p95_m: 0.267}
  gcc-phat: {p50_m: 0.235, p95_m: 0.625}
  vision: {p50_m: 0.229, p95_m: 0.574}
  acoustic-pdr: {p50_m: 0.188, p95_m: 0.440}
