"""The REST API, the web page, and the supervisor of Redis and TorchServe."""
