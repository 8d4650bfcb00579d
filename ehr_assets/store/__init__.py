"""Where results live: the home, its fingerprinted outputs, and the catalog."""
