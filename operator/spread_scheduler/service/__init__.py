"""`run`: moves objects, actions and results between the API server and the Scheduler."""
