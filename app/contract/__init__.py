"""What every layer agrees on: limits, requests, answers and refusals."""
