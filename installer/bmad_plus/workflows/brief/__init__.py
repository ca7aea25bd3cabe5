"""Answer "where were we?" within a budget of bytes."""

DEFAULT_BUDGET, SMALLEST_BUDGET = 8000, 200
