"""LoRaWAN in closed loop, with its late and lossy commands, and the `lorawan` command."""
