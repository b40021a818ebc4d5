"""Tests of the project's own tools: the check of layers, the manual's links and the benchmark."""
