"""Sites whose faults are known, played in virtual time."""
