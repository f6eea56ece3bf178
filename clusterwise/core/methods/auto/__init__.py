"""The default method: `embedding` puts rows in a few numeric dimensions, `search` fits mixtures of t distributions
there (`student`), `merit` ranks their partitions, and `cut` stands in where they show no groups."""
