"""Arrays in, arrays out: rules, blending, calibration and rejection."""
