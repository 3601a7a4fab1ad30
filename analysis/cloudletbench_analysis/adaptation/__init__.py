"""The analysis of runs on the device: their means, intervals, paired differences and wording."""
