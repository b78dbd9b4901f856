"""`ctxmode serve`. Each operation is written once, in `operations`, and `rest` and `grpc` are made from them.

`auth` says who is calling, `service` holds what all requests share, and `run` starts and stops it.
"""
