"""lockstep's files, as a Python package. It holds no Python API."""
