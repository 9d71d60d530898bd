"""One module for each command, so that each imports only what it needs. Imports are most of a short run."""
