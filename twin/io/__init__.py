"""Reading and writing files, shared by every layer."""
