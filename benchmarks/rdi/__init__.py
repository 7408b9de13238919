"""What RDI gains over cross-entropy once a network has converged. See docs/results.md."""
