"""The holdout evaluation: selects panels from earlier reviews, and measures them on later ones."""
