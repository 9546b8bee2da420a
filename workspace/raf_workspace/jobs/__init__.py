"""Long work that outlives a page: the queue, and running a job."""
