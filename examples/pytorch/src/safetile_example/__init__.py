"""SwiGLU in safetile. `kernels` takes any library's arrays, and `ops` has the operator for PyTorch."""
