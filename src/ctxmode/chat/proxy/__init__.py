"""A drop-in proxy that keeps conversations inside a budget."""

from ctxmode.chat.proxy.app import Proxy

__all__ = ["Proxy"]
