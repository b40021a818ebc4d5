"""Tests of `hang`, `top`, `jobs` and `doctor`, and of what is said about GPU faults."""
