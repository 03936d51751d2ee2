"""How many units a cell needs, for its traffic and its caps."""
