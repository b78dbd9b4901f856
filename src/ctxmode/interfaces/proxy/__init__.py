"""A drop-in proxy that keeps conversations inside a budget."""

from ctxmode.interfaces.proxy.app import Proxy

__all__ = ["Proxy"]
