"""Changes written without sight of the probes. They have since guided fixes, so a fresh test needs new ones."""
