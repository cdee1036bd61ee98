"""Options in, a study and its plan out. Nothing here writes or needs pandas."""
