"""One module for each stage of the pipeline: read files, call the layers below, write files."""
