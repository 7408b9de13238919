"""What a collection holds, as records of its own: in Redis, in memory or in an archive."""
