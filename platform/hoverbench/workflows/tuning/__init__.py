"""`hoverbench tune`."""
