"""Records of another kind of test than a baseline's, such as hits against a shaker's."""
