"""The serial hybrid: networks give the coefficients of a physical model, and that model gives the curve."""
