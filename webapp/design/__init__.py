"""The pages of process designers: what is deployed, and the studio in which drafts are drawn, tried and published."""
