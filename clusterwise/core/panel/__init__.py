"""People by times: from long or wide tables to sequences."""
