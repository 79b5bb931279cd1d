# Ranging devices. The fields are described on `Profile`; docs/radio.md gives their sources.
esp32-20: &esp32
  carrier_hz: 2.437e+9
  bandwidth_hz: 20.0e+6
  sharpening: 3.0
  tx_power_dbm: 5
  sensitivity_dbm: -80
  frame_noise_m: 0.30
  noise_knee_dbm: -68
  late_share: 0.07
  late_s: 12.2e-9
  tick_ps: 1562.5
  frames: 16
  bursts: 2
  burst_period_s: 0.2
  frame_spacing_s: 0.004
  start_delay_s: [0.02, 0.11]
  turnaround_s: 105.0e-6
  timeout_s: 0.5
  scan_period_s: 0
esp32-40:
  <<: *esp32
  bandwidth_hz: 40.0e+6
  sharpening: 2.0
  sensitivity_dbm: -78
  frame_noise_m: 0.16
  noise_knee_dbm: -72
phone-80:
  carrier_hz: 5.21e+9
  bandwidth_hz: 80.0e+6
  sharpening: 1.5
  tx_power_dbm: 10
  sensitivity_dbm: -90
  frame_noise_m: 0.36
  noise_knee_dbm: -82
  tick_ps: 100
  frames: 8
  bursts: 1
  frame_spacing_s: 0.0063
  start_delay_s: [0.001, 0.004]
  turnaround_s: 74.0e-6
  timeout_s: 0.05
  scan_period_s: 1.0
