# The bed of Povh, Marques and Meireles, J. Supercrit. Fluids 21 (2001) 245. It holds 75 g.
_target_: simshot.simulators.extraction.Extraction
flow: flow_kg_s
extract: extract_g
bed: {height_m: 0.1655, diameter_m: 0.0396, particle_m: 0.0003, porosity: 0.73, solid_density: 1364}
