"""Plain LoRa links with acks: the radio, ADR, and the `lora` command."""
