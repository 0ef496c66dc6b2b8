"""The OpenCL and WebGPU back ends, which differ only in their syntax and their API calls."""
