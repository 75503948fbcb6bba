"""Error rates of a labelled set: raw results go to the logs, and the metrics are SQL over them."""
