"""`make soak`: exactly once, under load, through every fault in turn. Needs Linux."""
