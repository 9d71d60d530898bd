"""The promises that every simulator and every candidate must keep, as checks that users can run."""
