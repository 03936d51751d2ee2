"""Tables as people and switches save them: what the readers of call records and traces share."""
