"""The workflow engines, and the registry through which all other packages reach them."""
