"""Tests of the commands that read captures: `report`, `diff`, `export`, `query` and `merge`."""
