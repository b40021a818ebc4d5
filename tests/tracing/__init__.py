"""Tests of what the agent records: dispatches, calls, copies, markers and collectives."""
