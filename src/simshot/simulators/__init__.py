"""Process physics behind one interface: see `base.Simulator`."""
