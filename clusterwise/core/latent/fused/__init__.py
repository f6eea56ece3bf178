"""EM in one kernel, for mixtures of rows and for hidden Markov chains."""
