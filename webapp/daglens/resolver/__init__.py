"""The engine-neutral core: values with origins, the project model and the `Engine` interface. Performs no I/O."""
