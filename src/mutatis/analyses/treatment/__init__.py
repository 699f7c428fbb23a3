"""Treatment effects of a flip on vectors and on masked predictions."""
