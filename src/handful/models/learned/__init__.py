"""Small networks and learned heads. Unlike the pretrained networks, they also predict in torch."""
