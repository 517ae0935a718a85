"""A model as an analyst. Only this package uses the SDKs, and it imports one only to make a call."""
