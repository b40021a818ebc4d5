"""The tests that boot nodes, which scripts/cluster-test runs."""
