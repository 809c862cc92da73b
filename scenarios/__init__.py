"""The bundled scenarios and studies, as package data."""
