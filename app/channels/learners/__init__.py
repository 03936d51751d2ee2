"""The policies that a device can follow."""
