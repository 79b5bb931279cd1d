format: 1
name: hybrid
description: Wi-Fi covers a floor, and two of its rooms have anchors. A phone goes in and out of both.
site:
  name: hybrid floor
  floors:
    - name: ground
      height_m: 3.0
      rt60_s: 0.5
      walls:
        - {points: [[0, 0], [24, 0], [24, 14], [0, 14], [0, 0]], material: concrete, thickness_m: 0.25}
        - {points: [[0, 6], [24, 6]]}
        - {points: [[0, 8], [9, 8], [9, 14]]}
        - {points: [[8, 0], [8, 6]], material: brick, thickness_m: 0.12}
        - {points: [[16, 0], [16, 6]]}
        - {points: [[15, 14], [15, 8], [24, 8]], material: brick, thickness_m: 0.12}
      openings:
        - {points: [[5.5, 6], [6.5, 6]]}
        - {points: [[11, 6], [12, 6]]}
        - {points: [[18, 6], [19, 6]]}
        - {points: [[3, 8], [4, 8]]}
        - {points: [[17, 8], [18, 8]]}
      obstacles:
        - {polygon: [[2.8, 2.3], [5.2, 2.3], [5.2, 3.5], [2.8, 3.5]]}
        - {polygon: [[18.5, 10.4], [21.5, 10.4], [21.5, 11.6], [18.5, 11.6]]}
        - {polygon: [[13.5, 1], [15.5, 1], [15.5, 1.8], [13.5, 1.8]]}
      regions:
        - {name: lab, polygon: [[0, 0], [8, 0], [8, 6], [0, 6]]}
        - {name: office 1, polygon: [[8, 0], [16, 0], [16, 6], [8, 6]]}
        - {name: office 2, polygon: [[16, 0], [24, 0], [24, 6], [16, 6]]}
        - {name: corridor, polygon: [[0, 6], [24, 6], [24, 8], [0, 8]]}
        - {name: store, polygon: [[0, 8], [9, 8], [9, 14], [0, 14]]}
        - {name: lobby, polygon: [[9, 8], [15, 8], [15, 14], [9, 14]]}
        - {name: meeting, polygon: [[15, 8], [24, 8], [24, 14], [15, 14]]}
  access_points:
    - {id: ap1, position: [1, 1, 2.8]}
    - {id: ap2, position: [12, 0.8, 2.8]}
    - {id: ap3, position: [23, 1, 2.8]}
    - {id: ap4, position: [23, 13, 2.8]}
    - {id: ap5, position: [12, 13, 2.8]}
    - {id: ap6, position: [1, 13, 2.8]}
    - {id: ap7, position: [12.5, 7, 2.8]}
  frame_s: 0.5
  anchors:  # the lab's sweeps rise and the meeting room's fall, so that the rooms can share slots
    - {id: lab1, position: [0.5, 0.5, 2.5], offset_s: 0.0}
    - {id: lab2, position: [7.5, 0.6, 2.4], offset_s: 0.1}
    - {id: lab3, position: [7.4, 5.5, 2.5], offset_s: 0.22}
    - {id: lab4, position: [0.6, 5.4, 2.6], offset_s: 0.375}
    - {id: meeting1, position: [15.5, 8.5, 2.5], offset_s: 0.0, sweep: {start_hz: 21000, end_hz: 17500}}
    - {id: meeting2, position: [23.4, 8.6, 2.6], offset_s: 0.1, sweep: {start_hz: 21000, end_hz: 17500}}
    - {id: meeting3, position: [23.5, 13.4, 2.4], offset_s: 0.22, sweep: {start_hz: 21000, end_hz: 17500}}
    - {id: meeting4, position: [15.6, 13.5, 2.5], offset_s: 0.375, sweep: {start_hz: 21000, end_hz: 17500}}
walkers:
  - id: visitor
    speed_m_s: 0.9
    route:
      - {at: [12, 12], wait_s: 3}
      - [6.5, 1.5]
      - {at: [1.5, 1.4], wait_s: 6}
      - [1.6, 4.6]
      - {at: [10, 2.5], wait_s: 3}
      - [16.8, 12.6]
      - {at: [22.6, 12.5], wait_s: 6}
      - [22.5, 9.4]
      - {at: [21, 3], wait_s: 3}
reality:
  people: 4
  position_error_m: 0.02
  air: {temperature_c: 24}
  sound: {jitter_s: 2.0e-5}
estimators:
  - tracker
  - {name: tracker, online: true}
  - {name: tracker, label: wifi-alone, options: {use: ranges}}
  - {name: tracker, label: sound-alone, options: {use: audio}}
