"""Django's engine for Postgres, and the private cluster that is used when no database URL is set."""
