"""The benchmark of matrix products and attention, which compare_matrix.py runs."""
