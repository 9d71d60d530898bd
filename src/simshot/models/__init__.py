"""Every way of learning a process, behind one interface: see `base`."""
