"""Tests of sessions, their buffers and their endings, and of the flight recorder."""
