"""`hoverbench regress`."""
