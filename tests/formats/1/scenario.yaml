format: 1
name: stored
site: site.yaml
seed: 4
duration_s: 3
walkers:
  - {id: visitor, speed_m_s: 0.8, route: [[2, 2], {at: [4, 4], wait_s: 2}, office]}
reality:
  people: 1
  air: {temperature_c: 23}
  failures: [{ap: ap3, start_s: 60, end_s: 70}]
  steps: {}
  ble: {loss: 0.2}
estimators: [tracker, {name: huber, label: robust, online: true}]
