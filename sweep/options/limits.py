"""Stated limits, set above what people bring. A study past one is refused before any work."""

AXIS_VALUES = 2**22
SETTINGS = 2**23  # the summary, a row for each, is held in memory
FUNCTIONS = 1024  # that lists such as --dim 2,10 may make
STARTS = 2**28  # a 16,384 x 16,384 map
RUNS = 10**11
STEPS = 10**9
STEPS_FLOAT32 = 2**24 - 1  # a float32 lane counts no further
JOBS = 1024
MINIMISERS = 16  # of --optimum: kernels measure the distance to each
PATH_NUMBERS = 5 * 10**7  # coordinates that one trace keeps
STUDY_FILE_BYTES = 2**20
