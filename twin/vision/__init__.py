"""Cameras: drawing what they see, and finding the room in their images."""
