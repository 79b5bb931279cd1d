format: 1
name: paper-ftm
description: The first paper's experiment, rebuilt. An idealised ESP32 ranges 16 ceiling APs once a second, on a survey and on a test walk.
# The paper gives the size, the regions, the APs' number and height, and the walks' order, lengths and
# overlap. Walls, AP positions, waypoints and `reality` are ours, set so that ls, huber, wls and wknn err as
# they do in its Table 2. A change to any of them makes the figures in docs/first-paper.md stale.
site:
  name: six regions
  floors:
    - name: ground
      height_m: 3.0
      walls:
        - {points: [[0, 0], [36, 0], [36, 22], [0, 22], [0, 0]], material: concrete, thickness_m: 0.25}
        - {points: [[0, 9.5], [36, 9.5]], material: brick, thickness_m: 0.12}
        - {points: [[0, 12.5], [36, 12.5]], material: brick, thickness_m: 0.12}
        - {points: [[11, 0], [11, 9.5]], material: concrete, thickness_m: 0.15}
        - {points: [[25, 0], [25, 9.5]], material: concrete, thickness_m: 0.15}
        - {points: [[16, 12.5], [16, 22]], material: concrete, thickness_m: 0.15}
      openings:
        - {points: [[7.2, 9.5], [9, 9.5]]}
        - {points: [[13, 9.5], [14.8, 9.5]]}
        - {points: [[21, 9.5], [22.8, 9.5]]}
        - {points: [[27, 9.5], [28.8, 9.5]]}
        - {points: [[9.6, 12.5], [11.4, 12.5]]}
        - {points: [[28, 12.5], [32, 12.5]], kind: passage}
        - {points: [[18.5, 12.5], [22, 12.5]], kind: passage}
        - {points: [[2, 0], [9, 0]], kind: window}
        - {points: [[13, 0], [23, 0]], kind: window}
        - {points: [[27, 0], [34, 0]], kind: window}
        - {points: [[2, 22], [14, 22]], kind: window}
        - {points: [[18, 22], [34, 22]], kind: window}
      obstacles:
        - {polygon: [[15.8, 5.4], [20.2, 5.4], [20.2, 6.8], [15.8, 6.8]]}
        - {polygon: [[24.7, 15.2], [25.3, 15.2], [25.3, 15.8], [24.7, 15.8]], height_m: 3, material: concrete}
      regions:
        - {name: corridor, polygon: [[0, 9.5], [36, 9.5], [36, 12.5], [0, 12.5]]}
        - {name: west room, polygon: [[0, 0], [11, 0], [11, 9.5], [0, 9.5]]}
        - {name: east room, polygon: [[25, 0], [36, 0], [36, 9.5], [25, 9.5]]}
        - {name: conference, polygon: [[11, 0], [25, 0], [25, 9.5], [11, 9.5]]}
        - {name: hall, polygon: [[16, 12.5], [36, 12.5], [36, 22], [16, 22]]}
        - {name: north room, polygon: [[0, 12.5], [16, 12.5], [16, 22], [0, 22]]}
  access_points:
    - {id: ap1, position: [1.5, 1.5, 2.8]}
    - {id: ap2, position: [9.5, 2, 2.8]}
    - {id: ap3, position: [2, 8, 2.8]}
    - {id: ap4, position: [12.5, 1.5, 2.8]}
    - {id: ap5, position: [23.5, 1.5, 2.8]}
    - {id: ap6, position: [18, 8, 2.8]}
    - {id: ap7, position: [26.5, 2, 2.8]}
    - {id: ap8, position: [34.5, 1.5, 2.8]}
    - {id: ap9, position: [34, 8, 2.8]}
    - {id: ap10, position: [6, 11, 2.8]}
    - {id: ap11, position: [26, 11, 2.8]}
    - {id: ap12, position: [2, 20, 2.8]}
    - {id: ap13, position: [13, 18, 2.8]}
    - {id: ap14, position: [18, 20.5, 2.8]}
    - {id: ap15, position: [27, 20.5, 2.8]}
    - {id: ap16, position: [34.5, 17, 2.8]}
duration_s: 400
walkers:
  - id: tester
    # Idealised: stock firmware needs about 5 s for 16 APs. This takes 16 frames from each within a second.
    device: &terminal
      like: esp32-40
      sensitivity_dbm: -75
      bursts: 1
      frame_spacing_s: 0.003
      start_delay_s: [0.002, 0.008]
      timeout_s: 0.05
      scan_period_s: 1
    speed_m_s: 0.389
    pace_spread: 0.03
    route: [
      [3.5, 7.4], [1.8, 5], [2.4, 1.6], [5.6, 4], [9.4, 1.8], [9.6, 6], [8.3, 9], [8.6, 10.3],  # west room
      [13.6, 10.3], [13.9, 9], [12.2, 5], [14.2, 1.8], [18, 4], [23.4, 2], [23.6, 6], [21.9, 9],  # conference
      [22.2, 10.3], [27.3, 10.3], [27.6, 9], [26.4, 5], [29, 1.8], [34.4, 3.6], [33.8, 7.6],  # east room
      [28.8, 7.6], [28.3, 10], [31, 12], [34.2, 14.6], [32.6, 20.2], [26, 18], [18.6, 20], [19.8, 13],  # hall
      [19.4, 11.9], [11, 11.9], [10.6, 12.7], [10.2, 11.8],  # just into the north room
      [2.9, 11.8], [2.9, 10.4], [7.5, 10.4], [7.7, 9], [5.6, 7.2],
    ]
survey:
  duration_s: 1200
  walker:
    id: surveyor
    device: *terminal
    speed_m_s: 0.151
    pace_spread: 0.03
    route: [
      [4.6, 7.6], [2.2, 7], [3, 3], [6, 2], [8.2, 4], [5.6, 5.6], [8.8, 7], [8.1, 9], [8.1, 11],
      [14.2, 11], [14.2, 9], [13.6, 6], [14.2, 3], [22.2, 3.4], [22.4, 7.4], [17, 8], [22.2, 8.8], [22.2, 11],
      [27.9, 11], [27.9, 9], [27.6, 6], [28, 3.4], [33, 2.4], [32.6, 7], [28.5, 8.6], [28.4, 10.4],
      [29.6, 12], [32.4, 15], [31.6, 19], [27, 15.5], [26, 20.6], [23, 15], [20.4, 17.4], [20.8, 13], [20.4, 11.1],
      [10.9, 11.1], [10.9, 13], [12.6, 16.6], [7.9, 17.4], [10.1, 13], [10, 11.1],
      [1.2, 11.1], [7.4, 9.9], [7.6, 9], [4, 8.4],
    ]
reality:  # the common offset stays zero, since the paper calibrates it out
  people: 3
  position_error_m: 0.05
  clutter: {spread_m: 0.7}  # public recordings show 0.5 to 1.3
  obstacles:  # steel cabinets and shelves that the plan does not show
    - {polygon: [[10.3, 3], [10.9, 3], [10.9, 8], [10.3, 8]], height_m: 2.2, material: metal}
    - {polygon: [[1, 8.8], [6.5, 8.8], [6.5, 9.4], [1, 9.4]], height_m: 2.2, material: metal}
    - {polygon: [[15.5, 8.9], [20.5, 8.9], [20.5, 9.4], [15.5, 9.4]], height_m: 2.2, material: metal}
    - {polygon: [[29.5, 8.9], [35, 8.9], [35, 9.4], [29.5, 9.4]], height_m: 2.2, material: metal}
    - {polygon: [[23, 12.6], [27, 12.6], [27, 13.2], [23, 13.2]], height_m: 2.2, material: metal}
estimators: [
  tracker, ls, huber, wls, pso, knn, wknn, ann, rf, svr, particle, semantic,
  {name: semantic, label: no-pretrain, options: {pretrain: false}},
  {name: semantic, label: no-topology, options: {topology: false}},
  {name: semantic, label: no-reliability, options: {reliability: false}},
  {name: semantic, label: no-bias, options: {bias: false}},
]
published:  # Table 2, and what the text gives of the ablations
  ls: {rmse_m: 2.4895, mean_m: 1.6718, p50_m: 1.0173, p90_m: 3.8339}
  huber: {rmse_m: 1.5872, mean_m: 1.2835, p50_m: 1.0273, p90_m: 2.3231}
  wls: {rmse_m: 1.6263, mean_m: 1.3023, p50_m: 1.016, p90_m: 2.5667}
  pso: {rmse_m: 1.0899, mean_m: 0.9161, p50_m: 0.7391, p90_m: 1.8336}
  knn: {rmse_m: 2.0272, mean_m: 1.5875, p50_m: 1.2896, p90_m: 3.1032}
  wknn: {rmse_m: 2.019, mean_m: 1.5828, p50_m: 1.3019, p90_m: 3.0418}
  ann: {rmse_m: 1.4139, mean_m: 1.1938, p50_m: 1.0075, p90_m: 2.0902}
  rf: {rmse_m: 2.0889, mean_m: 1.4764, p50_m: 0.9245, p90_m: 3.1352}
  svr: {rmse_m: 1.4472, mean_m: 1.0449, p50_m: 0.7217, p90_m: 2.2145}
  particle: {rmse_m: 3.5324, mean_m: 2.2538, p50_m: 1.3846, p90_m: 4.2844}
  semantic: {rmse_m: 0.6904, mean_m: 0.6559, p50_m: 0.6353, p90_m: 0.904}
  no-reliability: {rmse_m: 0.85, p50_m: 0.65, p90_m: 1.00}
  no-bias: {rmse_m: 11.04, mean_m: 10.27, p50_m: 9.77, p90_m: 16.89}
