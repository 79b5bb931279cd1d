format: 1
name: two rooms
air: {temperature_c: 21, humidity_pct: 40}
floors:
  - name: ground
    elevation_m: 0
    height_m: 2.9
    walls:
      - {points: [[0, 0], [10, 0], [10, 6], [0, 6], [0, 0]], material: brick, thickness_m: 0.24}
      - {points: [[6, 0], [6, 6]], material: plasterboard}
    openings:
      - {points: [[6, 2], [6, 3]], kind: door, material: wood}
      - {points: [[2, 0], [4, 0]], kind: window}
    obstacles:
      - {polygon: [[8, 4], [9.5, 4], [9.5, 4.8], [8, 4.8]], height_m: 0.75, material: wood}
    regions:
      - {name: lab, polygon: [[0, 0], [6, 0], [6, 6], [0, 6]], priority: 2}
      - {name: office, polygon: [[6, 0], [10, 0], [10, 6], [6, 6]]}
access_points:
  - {id: ap1, position: [0.5, 0.5, 2.6], mac: "02:00:00:00:00:01", ssid: ANCHOR_1, offset_m: 0.4}
  - {id: ap2, position: [9.5, 0.5, 2.6]}
  - {id: ap3, position: [9.5, 5.5, 2.6]}
  - {id: ap4, position: [0.5, 5.5, 2.6]}
frame_s: 0.5
anchors:
  - {id: a0, position: [0.5, 0.6, 2.5], offset_s: 0.0, aim: [3, 3, 1.2]}
  - {id: a1, position: [5.5, 0.5, 2.4], offset_s: 0.1}
  - {id: a2, position: [5.4, 5.5, 2.5], offset_s: 0.22}
  - {id: a3, position: [0.6, 5.4, 2.3], offset_s: 0.375, sweep: {start_hz: 21000, end_hz: 17500}}
