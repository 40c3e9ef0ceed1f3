"""Statistics that respect two eyes and several visits a patient."""
