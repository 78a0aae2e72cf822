"""Pretrained networks: the catalogue, the compiled cache, the engine and the encoders."""
