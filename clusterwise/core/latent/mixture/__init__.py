"""Latent profiles and latent classes: a mixture over independent rows, with a fused EM loop."""
