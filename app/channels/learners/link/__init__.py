"""`adaptive` on settings that are ordered by link margin: the preset `lora-eu868`."""
