"""One module for each resource, with a `router` that `service.app` lists."""
