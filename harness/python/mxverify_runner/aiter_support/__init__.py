"""ROCm/aiter for a submission: a real checkout if there is one, and otherwise its common calls, modelled."""
