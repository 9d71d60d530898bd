# Steady cases exported from an outside simulator. `simshot design` writes the cases to run.
table: ???
