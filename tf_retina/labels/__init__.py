"""A grader's work, in whatever form it was saved, as masks on the scans that it belongs to."""
