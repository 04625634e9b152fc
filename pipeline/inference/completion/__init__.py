"""Knowledge-base completion, after Pezeshkpour, Chen and Singh (2018)."""
