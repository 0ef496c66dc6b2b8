"""What every language shares for being drawn on a driver. `drawable.py` is the protocol."""
