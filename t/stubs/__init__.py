"""Stand-ins and probes for the tests of the sender."""
