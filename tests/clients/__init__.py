"""Tests of the command line, its output files, and the C and gRPC APIs."""
