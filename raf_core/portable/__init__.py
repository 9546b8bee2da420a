"""Training elsewhere: a job file that runs with only the training libraries, and the result that comes back."""
