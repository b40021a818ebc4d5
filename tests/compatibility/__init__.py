"""What each release promised, and the means to hold this tree to it."""
