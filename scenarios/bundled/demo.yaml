format: 1
name: demo
description: A phone is carried through an office with eight APs, among colleagues, doors and furniture that the plan does not show.
site:
  name: demo office
  floors:
    - name: ground
      height_m: 3.0
      walls:
        - {points: [[0, 0], [30, 0], [30, 16], [0, 16], [0, 0]], material: concrete, thickness_m: 0.25}
        - {points: [[0, 7], [20, 7]]}
        - {points: [[0, 9.5], [12, 9.5]]}
        - {points: [[6, 0], [6, 7]]}
        - {points: [[12, 0], [12, 7]], material: brick, thickness_m: 0.12}
        - {points: [[20, 0], [20, 7]], material: glass, thickness_m: 0.012}
        - {points: [[7, 9.5], [7, 16]]}
        - {points: [[12, 16], [12, 9.5], [17, 9.5], [17, 16]], material: concrete, thickness_m: 0.2}
        - {points: [[22, 16], [22, 11], [30, 11]], material: brick, thickness_m: 0.12}
      openings:
        - {points: [[4.4, 7], [5.4, 7]]}
        - {points: [[7, 7], [8, 7]]}
        - {points: [[13, 7], [14, 7]]}
        - {points: [[20, 1], [20, 2]], material: glass}
        - {points: [[5, 9.5], [6, 9.5]]}
        - {points: [[8, 9.5], [9, 9.5]]}
        - {points: [[14, 9.5], [15, 9.5]], material: metal}
        - {points: [[23, 11], [24.2, 11]]}
        - {points: [[1, 0], [5, 0]], kind: window}
        - {points: [[7, 0], [11, 0]], kind: window}
        - {points: [[13, 0], [19, 0]], kind: window}
        - {points: [[30, 1], [30, 10]], kind: window}
        - {points: [[1, 16], [6, 16]], kind: window}
      obstacles:
        - {polygon: [[1, 1], [4, 1], [4, 1.8], [1, 1.8]]}
        - {polygon: [[9.8, 1], [11.4, 1], [11.4, 4], [9.8, 4]]}
        - {polygon: [[14, 3], [18, 3], [18, 4.4], [14, 4.4]]}
        - {polygon: [[23.5, 3], [27.5, 3], [27.5, 4.6], [23.5, 4.6]]}
        - {polygon: [[23.5, 6.6], [27.5, 6.6], [27.5, 8.2], [23.5, 8.2]]}
        - {polygon: [[1, 12.5], [4, 12.5], [4, 13.7], [1, 13.7]]}
        - {polygon: [[21.2, 6.7], [21.8, 6.7], [21.8, 7.3], [21.2, 7.3]], height_m: 3, material: concrete}
      regions:
        - {name: office 1, polygon: [[0, 0], [6, 0], [6, 7], [0, 7]]}
        - {name: office 2, polygon: [[6, 0], [12, 0], [12, 7], [6, 7]]}
        - {name: meeting, polygon: [[12, 0], [20, 0], [20, 7], [12, 7]]}
        - {name: open plan, polygon: [[20, 0], [30, 0], [30, 11], [20, 11]]}
        - {name: corridor, polygon: [[0, 7], [20, 7], [20, 9.5], [0, 9.5]]}
        - {name: lab, polygon: [[0, 9.5], [7, 9.5], [7, 16], [0, 16]]}
        - {name: store, polygon: [[7, 9.5], [12, 9.5], [12, 16], [7, 16]]}
        - {name: stairs, polygon: [[12, 9.5], [17, 9.5], [17, 16], [12, 16]]}
        - {name: lobby, polygon: [[17, 9.5], [20, 9.5], [20, 11], [22, 11], [22, 16], [17, 16]]}
        - {name: kitchen, polygon: [[22, 11], [30, 11], [30, 16], [22, 16]]}
  access_points:
    - {id: ap1, position: [1, 3, 2.8]}
    - {id: ap2, position: [11, 0.8, 2.8]}
    - {id: ap3, position: [19, 0.8, 2.8]}
    - {id: ap4, position: [29, 1, 2.8]}
    - {id: ap5, position: [29, 15, 2.8]}
    - {id: ap6, position: [18.5, 14.5, 2.8]}
    - {id: ap7, position: [10.5, 8.2, 2.8]}
    - {id: ap8, position: [1, 15, 2.8]}
walkers:
  - id: visitor
    device: phone-80
    speed_m_s: 0.8
    route:
      - {at: [2, 4.5], wait_s: 5}
      - [5.5, 12]
      - {at: [5, 14.8], wait_s: 4}
      - [9.5, 13.5]
      - [19, 8.5]
      - {at: [19.5, 13], wait_s: 3}
      - {at: [27.5, 13.5], wait_s: 6}
      - [28.7, 9.3]
      - [28.7, 1.8]
      - [21.5, 1.5]
      - {at: [13, 1.8], wait_s: 5}
      - [8.5, 5]
      - {at: [7.5, 2], wait_s: 3}
  - {id: colleague, device: phone-80}
reality:
  people: 5
  position_error_m: 0.1
  obstacles:
    - {polygon: [[7.1, 15.3], [11.8, 15.3], [11.8, 15.8], [7.1, 15.8]], height_m: 2.2, material: metal}
    - {polygon: [[6.1, 3], [6.6, 3], [6.6, 5.5], [6.1, 5.5]], height_m: 2.0, material: metal}
    - {polygon: [[25.5, 10.3], [28, 10.3], [28, 10.9], [25.5, 10.9]], height_m: 2.0, material: metal}
  failures:
    - {ap: ap7, start_s: 70, end_s: 110}
estimators: [tracker, {name: tracker, online: true}, ls, huber, wls]
