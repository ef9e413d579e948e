"""Decision lists: the first case whose term holds gives the answer."""
