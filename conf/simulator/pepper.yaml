# The bed was not published: every value here is an assumption.
_target_: simshot.simulators.extraction.Extraction
bed: {height_m: 0.3, diameter_m: 0.02, particle_m: 0.0005, porosity: 0.5, solid_density: 1200}
solute:
  x0: 0.04
  xk: 0.014 # x0/xk = 2.86, as reported for one batch of this oil
  density_excess: 0.03 # a first guess at rho_m/rho - 1, which the table's densities correct
