format: 1
name: acoustic-robustness
description: The second paper's office walk, as noise, reverberation, occlusion, speed and the air's temperature change.
# Unchanged, the scenario has noise 30 dB below a sweep at 1 m, an RT60 of 0.5 s, 1.25 m/s, and air 3 °C too warm.
scenario: paper-office-walk
set: {duration_s: 40}
estimators: [tracker, tracker-online, mapse, gated, gcc-phat, peak]
seeds: 10
studies:
  - name: SNR
    vary:
      snr_db:  # a speaker at 1 m is 30 dB below the microphone's full scale
        values: [0, 5, 10, 20, 30]
        fields: perturb.audio_noise_dbfs
        offset: -30
        scale: -1
        label: Sweep at 1 m over added noise (dB)
  - name: Reverberation
    vary:
      site.floors.0.rt60_s: {values: [0.3, 0.5, 0.8, 1.2], label: RT60 (s)}
  - name: Occlusion
    vary:
      reality.sound.shadows.share: {values: [0, 0.2, 0.4, 0.6], label: Share of direct paths 20 dB weaker}
  - name: Walking speed
    vary:
      walkers.0.speed_m_s: {values: [0.5, 1.25, 2, 3], label: Speed (m/s)}
  - name: Temperature error
    vary:
      temperature_error_c:  # the plan says 22 °C
        values: [-10, -3, 3, 10]
        fields: reality.air.temperature_c
        offset: 22
        label: Air warmer than planned (°C)
