"""The Classifier, the Regressor and their file."""
