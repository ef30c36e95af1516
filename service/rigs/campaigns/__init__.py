"""A series of tests over assemblies, torques and levels, which has a rig to itself."""
