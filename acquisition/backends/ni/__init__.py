"""The backend for NI hardware, through the local driver or NI's gRPC Device Server."""
