"""Agreement between two graders, models or runs."""
