"""From files to stored results."""
