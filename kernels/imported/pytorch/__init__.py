"""Run code that was written for torch on our symbols."""
