"""Earlier layouts of a cell's state, frozen, and how each fills today's."""
