"""Tables as people save and type them: manifests, signals and tracked points."""
