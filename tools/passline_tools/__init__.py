"""What people run: the commands, training, and generators of sample parts."""
