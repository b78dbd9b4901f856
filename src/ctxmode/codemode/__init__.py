"""One script drives any number of tools, and only its conclusion reaches the model."""

from ctxmode.codemode.facade import Codemode
from ctxmode.codemode.images import Image
from ctxmode.codemode.result import Result
from ctxmode.toolsets.functions import tool
from ctxmode.toolsets.gate import Call
from ctxmode.toolsets.tool import Caller, Tool

__all__ = ["Call", "Caller", "Codemode", "Image", "Result", "Tool", "tool"]
