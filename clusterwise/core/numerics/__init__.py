"""What all numerics are built from: kernels, vector lanes, threads, moments and sampling."""
