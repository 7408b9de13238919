"""TorchServe: the handler, how calls reach it, its archive and its process."""
