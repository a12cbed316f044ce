"""Confines processes with the kernel's own means. The service starts it as a program."""
