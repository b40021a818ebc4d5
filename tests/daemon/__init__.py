"""Tests of the daemon's configuration and metrics, and of how it outlasts failures."""
