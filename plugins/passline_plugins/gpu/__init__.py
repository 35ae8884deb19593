"""What the GPU runtimes and the CUDA kernels share."""
