"""The store in Redis. No Redis command is sent from anywhere else."""
