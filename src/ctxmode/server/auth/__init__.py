"""Who is calling: the service's own tokens, OAuth access tokens, and what each caller may do."""
