"""Answer "where were we?" within a budget of bytes."""
