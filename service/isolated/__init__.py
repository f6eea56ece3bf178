"""Work that runs outside the gateway's process."""
