"""Start times, intervals and descriptions of schedules. Times are Unix times in whole seconds."""
