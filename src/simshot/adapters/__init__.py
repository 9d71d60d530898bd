"""The simulators that people have: a function, an ODE, an FMU or a program, each solved a case at a time."""
