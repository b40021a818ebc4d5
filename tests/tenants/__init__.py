"""Tests that each tenant sees and spends only their own."""
