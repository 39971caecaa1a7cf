"""The credibility paper's scores, for reviewers and for groups."""
