"""Signed contexts that pass between services by id.

`store` keeps them, `blame` and `tree` explain them, `client` and `carriers` are for the services around.
"""
