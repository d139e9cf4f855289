"""Column-wise cleaning. Each function returns values and the names of the rules they met."""
