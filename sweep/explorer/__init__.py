"""The live map: a local page whose every view is computed afresh."""
