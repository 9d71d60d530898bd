"""From a file as someone saved it to named columns of numbers and times."""
