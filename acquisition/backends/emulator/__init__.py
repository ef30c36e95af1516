"""An emulated cDAQ: a gRPC server over the simulated rig, which `nidaqmx` drives unmodified."""
