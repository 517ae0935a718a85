"""The spec analyst and the code analyst, and the two views that keep them apart."""
