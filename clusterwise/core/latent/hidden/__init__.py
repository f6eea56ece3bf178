"""Hidden Markov models: a latent state at each of a person's times."""
