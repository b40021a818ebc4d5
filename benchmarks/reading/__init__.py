"""The benchmark of reading captures."""
