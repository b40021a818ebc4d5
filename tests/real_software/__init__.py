"""Real ROCm applications on the virtual GPU. scripts/real-software runs this package."""
