"""A study: many eyes, each followed over its visits."""
