"""Tests of PC sampling, thread trace and counters, and those for a real GPU."""
