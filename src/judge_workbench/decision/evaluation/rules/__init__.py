"""What a report must hold to. Every rule runs on whatever is there, however wrong its shape."""
