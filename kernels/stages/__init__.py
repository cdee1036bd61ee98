"""What a step computes, as stages that set a run's rows. Nothing here knows about a processor."""
