# Radio properties: relative permittivity, and conductivity = conductivity_s_m * f_GHz ^ conductivity_exponent.
# sheet_m marks hollow construction: a thicker wall is two such sheets with air between.
# From ITU-R P.2040:
concrete: {permittivity: 5.24, conductivity_s_m: 0.0462, conductivity_exponent: 0.7822}
brick: {permittivity: 3.91, conductivity_s_m: 0.0238, conductivity_exponent: 0.16}
plasterboard: {permittivity: 2.73, conductivity_s_m: 0.0085, conductivity_exponent: 0.9395, sheet_m: 0.0125}
wood: {permittivity: 1.99, conductivity_s_m: 0.0047, conductivity_exponent: 1.0718}
glass: {permittivity: 6.31, conductivity_s_m: 0.0036, conductivity_exponent: 1.3394, sheet_m: 0.006}
ceiling_board: {permittivity: 1.48, conductivity_s_m: 0.0011, conductivity_exponent: 1.075}
metal: {permittivity: 1, conductivity_s_m: 1.0e+7, conductivity_exponent: 0}
# Assumed: floor coverings act as the concrete under them, and textiles as ceiling board.
carpet: {permittivity: 5.24, conductivity_s_m: 0.0462, conductivity_exponent: 0.7822}
linoleum: {permittivity: 5.24, conductivity_s_m: 0.0462, conductivity_exponent: 0.7822}
fabric: {permittivity: 1.48, conductivity_s_m: 0.0011, conductivity_exponent: 1.075}
