"""crowdcred: which reviewers and which average ratings can be trusted, and whom to ask next."""
