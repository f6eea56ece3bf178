"""Finite mixtures of normal and categorical variables, fitted by one EM loop.

The loop's state is each class's expected sufficient statistics, one row for each class:

    [ n | Σx (d) | category counts (C) | Σxx' (d × q) ]

with q = 1 for a diagonal model, and q = d, lower triangle only, for a full one. Extrapolating these and then
taking an M-step always gives parameters of the model's own family, so one accelerator serves every model.
"""
