"""Tests of the installation, the packages, the systemd units, the Helm chart and Slurm's plugin."""
