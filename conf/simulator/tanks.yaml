_target_: simshot.simulators.tanks.Tanks
