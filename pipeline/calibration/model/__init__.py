"""rating = mean + bias[reviewer] + scale[reviewer] · quality[item] + noise, as pure functions of arrays."""
