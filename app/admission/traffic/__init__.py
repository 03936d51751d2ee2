"""The traffic that a cell is offered, estimated from its calls: see docs/fitted.md."""
