_target_: simshot.simulators.heater.Heater
ambient_c: 22.0 # assumed, for a run with no first temperature
