"""Running the app as a server: the HTTP listener, proxy support, logging, the rate limit and the health check."""
