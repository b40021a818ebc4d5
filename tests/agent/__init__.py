"""Tests that the agent never harms the program that it is loaded into."""
