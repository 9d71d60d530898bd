_target_: simshot.simulators.glycerin.Glycerin
