"""Which columns of some files a drafted process takes as its inputs, and why not the others."""
