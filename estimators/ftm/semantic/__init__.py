"""`semantic`: the first paper's own method. Equation numbers are that paper's."""
