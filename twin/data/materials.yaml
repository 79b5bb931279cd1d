# Radio: relative permittivity, and conductivity = conductivity_s_m * f_GHz ^ conductivity_exponent, from
# ITU-R P.2040. Assumed: floor coverings act as the concrete under them, and textiles as ceiling board.
# sheet_m marks hollow construction: a thicker wall is two such sheets with air between.
#
# Sound: absorption at 125, 250, 500, 1000, 2000, 4000, 8000, 16000 and 22000 Hz. The measured values are from the
# tables in Vorländer, Auralization (2008), as pyroomacoustics lists them; each comment names the entry and where it
# ends. Later values are assumed: hard surfaces lose a little more in the air's boundary layer, and porous ones
# level off. Scattering, at 500 and 22000 Hz, is assumed from roughness. Densities are typical values.
concrete:  # smooth unpainted concrete, to 8 kHz
  {permittivity: 5.24, conductivity_s_m: 0.0462, conductivity_exponent: 0.7822, density_kg_m3: 2300,
   absorption: [0.01, 0.01, 0.02, 0.02, 0.02, 0.05, 0.05, 0.07, 0.08], scattering: [0.05, 0.15]}
brick:  # brick wall with a rough finish, to 8 kHz
  {permittivity: 3.91, conductivity_s_m: 0.0238, conductivity_exponent: 0.16, density_kg_m3: 1800,
   absorption: [0.03, 0.03, 0.03, 0.04, 0.05, 0.07, 0.07, 0.10, 0.12], scattering: [0.05, 0.5]}
plasterboard:  # two 13 mm boards on a steel frame, to 8 kHz
  {permittivity: 2.73, conductivity_s_m: 0.0085, conductivity_exponent: 0.9395, sheet_m: 0.0125, density_kg_m3: 700,
   absorption: [0.15, 0.10, 0.06, 0.04, 0.04, 0.05, 0.05, 0.07, 0.08], scattering: [0.05, 0.1]}
wood:  # 16 mm wood on studs, to 8 kHz
  {permittivity: 1.99, conductivity_s_m: 0.0047, conductivity_exponent: 1.0718, density_kg_m3: 600,
   absorption: [0.18, 0.12, 0.10, 0.09, 0.08, 0.07, 0.07, 0.09, 0.10], scattering: [0.05, 0.15]}
glass:  # glass window, to 8 kHz
  {permittivity: 6.31, conductivity_s_m: 0.0036, conductivity_exponent: 1.3394, sheet_m: 0.006, density_kg_m3: 2500,
   absorption: [0.10, 0.05, 0.04, 0.03, 0.03, 0.03, 0.03, 0.04, 0.05], scattering: [0.03, 0.05]}
ceiling_board:  # fissured ceiling tile, to 4 kHz; assumed to fall after that, because its face is painted
  {permittivity: 1.48, conductivity_s_m: 0.0011, conductivity_exponent: 1.075, density_kg_m3: 250,
   absorption: [0.49, 0.53, 0.53, 0.75, 0.92, 0.99, 0.90, 0.80, 0.80], scattering: [0.05, 0.3]}
metal:  # all assumed: a painted steel sheet
  {permittivity: 1, conductivity_s_m: 1.0e+7, conductivity_exponent: 0, density_kg_m3: 7800,
   absorption: [0.05, 0.04, 0.03, 0.03, 0.03, 0.03, 0.03, 0.04, 0.05], scattering: [0.03, 0.08]}
carpet:  # 6 mm pile on closed-cell foam, to 8 kHz
  {permittivity: 5.24, conductivity_s_m: 0.0462, conductivity_exponent: 0.7822, density_kg_m3: 2300,
   absorption: [0.03, 0.09, 0.25, 0.31, 0.33, 0.44, 0.44, 0.60, 0.65], scattering: [0.05, 0.4]}
linoleum:  # linoleum on concrete, to 4 kHz
  {permittivity: 5.24, conductivity_s_m: 0.0462, conductivity_exponent: 0.7822, density_kg_m3: 2300,
   absorption: [0.02, 0.03, 0.03, 0.03, 0.03, 0.02, 0.03, 0.05, 0.06], scattering: [0.03, 0.08]}
fabric:  # draped cotton curtains, to 8 kHz
  {permittivity: 1.48, conductivity_s_m: 0.0011, conductivity_exponent: 1.075, density_kg_m3: 25,
   absorption: [0.30, 0.45, 0.65, 0.56, 0.59, 0.71, 0.71, 0.75, 0.75], scattering: [0.1, 0.6]}
