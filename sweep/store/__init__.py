"""Result folders: the only code that knows the disk."""
