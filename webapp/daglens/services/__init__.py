"""Application services shared by the web app, the command line and the Python API. Imports no Flask."""
