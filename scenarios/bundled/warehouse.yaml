format: 1
name: warehouse
description: A picker's terminal is driven through 10,000 m² of metal racking under 100 APs, among pallets that the plan does not show.
site:
  name: warehouse
  floors:
    - name: hall
      height_m: 9.0
      ceiling_material: metal
      walls:
        - {points: [[0, 0], [125, 0], [125, 80], [0, 80], [0, 0]], material: metal, thickness_m: 0.15}
        - {points: [[0, 10], [18, 10], [18, 0]], material: brick, thickness_m: 0.2}
        - {points: [[107, 0], [107, 12], [125, 12]], material: concrete, thickness_m: 0.2}
      openings:
        - {points: [[8, 10], [9.2, 10]]}
        - {points: [[107, 4], [107, 8]], kind: passage, top_m: 4}
      obstacles:  # back-to-back racks, in two blocks with a cross aisle between
        - {polygon: [[4.25, 20], [6.75, 20], [6.75, 46], [4.25, 46]], height_m: 7, material: metal}
        - {polygon: [[10.25, 20], [12.75, 20], [12.75, 46], [10.25, 46]], height_m: 7, material: metal}
        - {polygon: [[16.25, 20], [18.75, 20], [18.75, 46], [16.25, 46]], height_m: 7, material: metal}
        - {polygon: [[22.25, 20], [24.75, 20], [24.75, 46], [22.25, 46]], height_m: 7, material: metal}
        - {polygon: [[28.25, 20], [30.75, 20], [30.75, 46], [28.25, 46]], height_m: 7, material: metal}
        - {polygon: [[34.25, 20], [36.75, 20], [36.75, 46], [34.25, 46]], height_m: 7, material: metal}
        - {polygon: [[40.25, 20], [42.75, 20], [42.75, 46], [40.25, 46]], height_m: 7, material: metal}
        - {polygon: [[46.25, 20], [48.75, 20], [48.75, 46], [46.25, 46]], height_m: 7, material: metal}
        - {polygon: [[52.25, 20], [54.75, 20], [54.75, 46], [52.25, 46]], height_m: 7, material: metal}
        - {polygon: [[58.25, 20], [60.75, 20], [60.75, 46], [58.25, 46]], height_m: 7, material: metal}
        - {polygon: [[64.25, 20], [66.75, 20], [66.75, 46], [64.25, 46]], height_m: 7, material: metal}
        - {polygon: [[70.25, 20], [72.75, 20], [72.75, 46], [70.25, 46]], height_m: 7, material: metal}
        - {polygon: [[76.25, 20], [78.75, 20], [78.75, 46], [76.25, 46]], height_m: 7, material: metal}
        - {polygon: [[82.25, 20], [84.75, 20], [84.75, 46], [82.25, 46]], height_m: 7, material: metal}
        - {polygon: [[88.25, 20], [90.75, 20], [90.75, 46], [88.25, 46]], height_m: 7, material: metal}
        - {polygon: [[94.25, 20], [96.75, 20], [96.75, 46], [94.25, 46]], height_m: 7, material: metal}
        - {polygon: [[100.25, 20], [102.75, 20], [102.75, 46], [100.25, 46]], height_m: 7, material: metal}
        - {polygon: [[106.25, 20], [108.75, 20], [108.75, 46], [106.25, 46]], height_m: 7, material: metal}
        - {polygon: [[112.25, 20], [114.75, 20], [114.75, 46], [112.25, 46]], height_m: 7, material: metal}
        - {polygon: [[118.25, 20], [120.75, 20], [120.75, 46], [118.25, 46]], height_m: 7, material: metal}
        - {polygon: [[4.25, 50], [6.75, 50], [6.75, 76], [4.25, 76]], height_m: 7, material: metal}
        - {polygon: [[10.25, 50], [12.75, 50], [12.75, 76], [10.25, 76]], height_m: 7, material: metal}
        - {polygon: [[16.25, 50], [18.75, 50], [18.75, 76], [16.25, 76]], height_m: 7, material: metal}
        - {polygon: [[22.25, 50], [24.75, 50], [24.75, 76], [22.25, 76]], height_m: 7, material: metal}
        - {polygon: [[28.25, 50], [30.75, 50], [30.75, 76], [28.25, 76]], height_m: 7, material: metal}
        - {polygon: [[34.25, 50], [36.75, 50], [36.75, 76], [34.25, 76]], height_m: 7, material: metal}
        - {polygon: [[40.25, 50], [42.75, 50], [42.75, 76], [40.25, 76]], height_m: 7, material: metal}
        - {polygon: [[46.25, 50], [48.75, 50], [48.75, 76], [46.25, 76]], height_m: 7, material: metal}
        - {polygon: [[52.25, 50], [54.75, 50], [54.75, 76], [52.25, 76]], height_m: 7, material: metal}
        - {polygon: [[58.25, 50], [60.75, 50], [60.75, 76], [58.25, 76]], height_m: 7, material: metal}
        - {polygon: [[64.25, 50], [66.75, 50], [66.75, 76], [64.25, 76]], height_m: 7, material: metal}
        - {polygon: [[70.25, 50], [72.75, 50], [72.75, 76], [70.25, 76]], height_m: 7, material: metal}
        - {polygon: [[76.25, 50], [78.75, 50], [78.75, 76], [76.25, 76]], height_m: 7, material: metal}
        - {polygon: [[82.25, 50], [84.75, 50], [84.75, 76], [82.25, 76]], height_m: 7, material: metal}
        - {polygon: [[88.25, 50], [90.75, 50], [90.75, 76], [88.25, 76]], height_m: 7, material: metal}
        - {polygon: [[94.25, 50], [96.75, 50], [96.75, 76], [94.25, 76]], height_m: 7, material: metal}
        - {polygon: [[100.25, 50], [102.75, 50], [102.75, 76], [100.25, 76]], height_m: 7, material: metal}
        - {polygon: [[106.25, 50], [108.75, 50], [108.75, 76], [106.25, 76]], height_m: 7, material: metal}
        - {polygon: [[112.25, 50], [114.75, 50], [114.75, 76], [112.25, 76]], height_m: 7, material: metal}
        - {polygon: [[118.25, 50], [120.75, 50], [120.75, 76], [118.25, 76]], height_m: 7, material: metal}
      regions:
        - {name: office, polygon: [[0, 0], [18, 0], [18, 10], [0, 10]]}
        - {name: charging, polygon: [[107, 0], [125, 0], [125, 12], [107, 12]]}
        - {name: dock, polygon: [[0, 10], [18, 10], [18, 0], [107, 0], [107, 12], [125, 12], [125, 20], [0, 20]]}
        - {name: racking, polygon: [[0, 20], [125, 20], [125, 80], [0, 80]]}
  access_points:  # sixteen over the dock, and four over each aisle
    - {id: ap1, position: [7.5, 4, 8]}
    - {id: ap2, position: [23.2, 4, 8]}
    - {id: ap3, position: [38.9, 4, 8]}
    - {id: ap4, position: [54.6, 4, 8]}
    - {id: ap5, position: [70.4, 4, 8]}
    - {id: ap6, position: [86.1, 4, 8]}
    - {id: ap7, position: [101.8, 4, 8]}
    - {id: ap8, position: [117.5, 4, 8]}
    - {id: ap9, position: [7.5, 15, 8]}
    - {id: ap10, position: [23.2, 15, 8]}
    - {id: ap11, position: [38.9, 15, 8]}
    - {id: ap12, position: [54.6, 15, 8]}
    - {id: ap13, position: [70.4, 15, 8]}
    - {id: ap14, position: [86.1, 15, 8]}
    - {id: ap15, position: [101.8, 15, 8]}
    - {id: ap16, position: [117.5, 15, 8]}
    - {id: ap17, position: [2.5, 24, 8]}
    - {id: ap18, position: [8.5, 24, 8]}
    - {id: ap19, position: [14.5, 24, 8]}
    - {id: ap20, position: [20.5, 24, 8]}
    - {id: ap21, position: [26.5, 24, 8]}
    - {id: ap22, position: [32.5, 24, 8]}
    - {id: ap23, position: [38.5, 24, 8]}
    - {id: ap24, position: [44.5, 24, 8]}
    - {id: ap25, position: [50.5, 24, 8]}
    - {id: ap26, position: [56.5, 24, 8]}
    - {id: ap27, position: [62.5, 24, 8]}
    - {id: ap28, position: [68.5, 24, 8]}
    - {id: ap29, position: [74.5, 24, 8]}
    - {id: ap30, position: [80.5, 24, 8]}
    - {id: ap31, position: [86.5, 24, 8]}
    - {id: ap32, position: [92.5, 24, 8]}
    - {id: ap33, position: [98.5, 24, 8]}
    - {id: ap34, position: [104.5, 24, 8]}
    - {id: ap35, position: [110.5, 24, 8]}
    - {id: ap36, position: [116.5, 24, 8]}
    - {id: ap37, position: [122.5, 24, 8]}
    - {id: ap38, position: [2.5, 42, 8]}
    - {id: ap39, position: [8.5, 42, 8]}
    - {id: ap40, position: [14.5, 42, 8]}
    - {id: ap41, position: [20.5, 42, 8]}
    - {id: ap42, position: [26.5, 42, 8]}
    - {id: ap43, position: [32.5, 42, 8]}
    - {id: ap44, position: [38.5, 42, 8]}
    - {id: ap45, position: [44.5, 42, 8]}
    - {id: ap46, position: [50.5, 42, 8]}
    - {id: ap47, position: [56.5, 42, 8]}
    - {id: ap48, position: [62.5, 42, 8]}
    - {id: ap49, position: [68.5, 42, 8]}
    - {id: ap50, position: [74.5, 42, 8]}
    - {id: ap51, position: [80.5, 42, 8]}
    - {id: ap52, position: [86.5, 42, 8]}
    - {id: ap53, position: [92.5, 42, 8]}
    - {id: ap54, position: [98.5, 42, 8]}
    - {id: ap55, position: [104.5, 42, 8]}
    - {id: ap56, position: [110.5, 42, 8]}
    - {id: ap57, position: [116.5, 42, 8]}
    - {id: ap58, position: [122.5, 42, 8]}
    - {id: ap59, position: [2.5, 54, 8]}
    - {id: ap60, position: [8.5, 54, 8]}
    - {id: ap61, position: [14.5, 54, 8]}
    - {id: ap62, position: [20.5, 54, 8]}
    - {id: ap63, position: [26.5, 54, 8]}
    - {id: ap64, position: [32.5, 54, 8]}
    - {id: ap65, position: [38.5, 54, 8]}
    - {id: ap66, position: [44.5, 54, 8]}
    - {id: ap67, position: [50.5, 54, 8]}
    - {id: ap68, position: [56.5, 54, 8]}
    - {id: ap69, position: [62.5, 54, 8]}
    - {id: ap70, position: [68.5, 54, 8]}
    - {id: ap71, position: [74.5, 54, 8]}
    - {id: ap72, position: [80.5, 54, 8]}
    - {id: ap73, position: [86.5, 54, 8]}
    - {id: ap74, position: [92.5, 54, 8]}
    - {id: ap75, position: [98.5, 54, 8]}
    - {id: ap76, position: [104.5, 54, 8]}
    - {id: ap77, position: [110.5, 54, 8]}
    - {id: ap78, position: [116.5, 54, 8]}
    - {id: ap79, position: [122.5, 54, 8]}
    - {id: ap80, position: [2.5, 72, 8]}
    - {id: ap81, position: [8.5, 72, 8]}
    - {id: ap82, position: [14.5, 72, 8]}
    - {id: ap83, position: [20.5, 72, 8]}
    - {id: ap84, position: [26.5, 72, 8]}
    - {id: ap85, position: [32.5, 72, 8]}
    - {id: ap86, position: [38.5, 72, 8]}
    - {id: ap87, position: [44.5, 72, 8]}
    - {id: ap88, position: [50.5, 72, 8]}
    - {id: ap89, position: [56.5, 72, 8]}
    - {id: ap90, position: [62.5, 72, 8]}
    - {id: ap91, position: [68.5, 72, 8]}
    - {id: ap92, position: [74.5, 72, 8]}
    - {id: ap93, position: [80.5, 72, 8]}
    - {id: ap94, position: [86.5, 72, 8]}
    - {id: ap95, position: [92.5, 72, 8]}
    - {id: ap96, position: [98.5, 72, 8]}
    - {id: ap97, position: [104.5, 72, 8]}
    - {id: ap98, position: [110.5, 72, 8]}
    - {id: ap99, position: [116.5, 72, 8]}
    - {id: ap100, position: [122.5, 72, 8]}
walkers:
  - id: picker
    device: {like: phone-80, max_aps: 16}
    speed_m_s: 1.5
    route:
      - {at: [40, 6], wait_s: 5}
      - {at: [32.5, 38], wait_s: 8}
      - [32.5, 48]
      - {at: [56.5, 68], wait_s: 8}
      - [56.5, 78]
      - [86.5, 78]
      - {at: [86.5, 30], wait_s: 8}
      - {at: [70, 5], wait_s: 5}
      - {at: [116, 6], wait_s: 5}
reality:
  people: 8
  position_error_m: 0.2
  obstacles:
    - {polygon: [[48, 8], [54, 8], [54, 10.4], [48, 10.4]], height_m: 2.0, material: metal}
    - {polygon: [[78, 5], [80.4, 5], [80.4, 11], [78, 11]], height_m: 1.8}
    - {polygon: [[92, 12], [98, 12], [98, 14.4], [92, 14.4]], height_m: 2.4, material: metal}
estimators: [tracker, {name: tracker, online: true}, huber, wls]
