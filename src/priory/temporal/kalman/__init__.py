"""Linear Gaussian models: filtering, smoothing, sampling and fitting.

A covariance is a plain matrix only while subtracting from it costs few digits. Otherwise it is held
as independent *sources*: a row of loadings and a variance for each, so that it is
`rows.T @ diag(variances) @ rows`. A *factor* is the triangular case (a UD or LDL factor), packed
into one matrix: the variances lie on the diagonal, where the loadings are all 1.
"""
