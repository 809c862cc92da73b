"""`hoverbench reproduce`."""
