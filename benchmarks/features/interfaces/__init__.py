"""Each interface as its users call it. A method prepares a feature, and returns the call to time."""

from features.interfaces.cli import Cli
from features.interfaces.mcp import Mcp
from features.interfaces.proxy import Proxy
from features.interfaces.python import Python, Scripts
from features.interfaces.service import Grpc, Rest

INTERFACES = {
    "CLI": Cli,
    "Python": Python,
    "MCP": Mcp,
    "scripts": Scripts,
    "REST": Rest,
    "gRPC": Grpc,
    "proxy": Proxy,
}
