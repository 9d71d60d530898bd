"""Finding what in the training rows is no measurement of the running process, and setting it aside."""
