"""The Celery worker, which runs jobs."""
