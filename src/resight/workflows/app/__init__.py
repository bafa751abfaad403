"""What the review app does, apart from HTTP."""
