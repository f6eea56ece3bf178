"""The default method: `views` of a sample put it in a few dimensions (`embedding`), `search` fits mixtures of t
distributions there (`student`), `merit` ranks their partitions, and `cut` stands in where they show no groups."""
