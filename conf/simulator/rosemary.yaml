# The bed was not published: every value here is an assumption.
_target_: simshot.simulators.extraction.Extraction
bed: {height_m: 0.1, diameter_m: 0.02, particle_m: 0.0007, porosity: 0.65, solid_density: 1000}
solute: {x0: 0.02, xk: 0.01}
