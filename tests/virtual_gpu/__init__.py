"""Tests of the virtual GPU itself."""
