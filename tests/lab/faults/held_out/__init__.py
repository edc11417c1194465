"""Changes kept from whoever tunes the probes. Once one has guided a fix, move it out and write another."""
