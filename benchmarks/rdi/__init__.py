"""What RDI gains over cross-entropy, and how newkind compares with published figures. See docs/results.md."""
