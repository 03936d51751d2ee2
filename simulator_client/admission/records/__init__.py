"""From a switch's call records to the calls that were offered."""
