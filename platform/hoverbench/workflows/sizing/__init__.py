"""`hoverbench size`."""
