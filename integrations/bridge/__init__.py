"""What the bridges to LoRaWAN network servers share."""
