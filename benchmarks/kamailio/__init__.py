"""Calls through real Kamailio, between two sipp processes, all on loopback."""
