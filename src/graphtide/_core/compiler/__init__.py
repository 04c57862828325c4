"""All that extends Numba's compiler and its cache, so that kernels compile and load sooner."""
