"""What a notebook calls: `fit`, `load`, and the model that they give."""
