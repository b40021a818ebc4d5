"""Tests of reaching nodes by ssh, by TLS and through Slurm."""
