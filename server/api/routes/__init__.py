"""The REST API's routes, one topic a module."""
