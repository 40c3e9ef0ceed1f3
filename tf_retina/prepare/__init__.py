"""What happens to pixels before a network sees them, in training and in analysis alike."""
