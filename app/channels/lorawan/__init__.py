"""LoRaWAN itself: its regions, its frame counters, and how a command reaches a device."""
