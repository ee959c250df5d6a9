"""`pegboard logs`: two sources of calls with the same methods, and the lines that they are printed as."""
