"""Files and objects become examples and inputs."""
