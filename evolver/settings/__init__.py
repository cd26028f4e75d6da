"""One declaration for each setting. Its flag, config key and variable follow from it."""
