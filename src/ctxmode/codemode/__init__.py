"""One script drives any number of tools, and only its conclusion reaches the model."""

from ctxmode.codemode.facade import Codemode
from ctxmode.codemode.gate import Call
from ctxmode.codemode.images import Image
from ctxmode.codemode.result import Result
from ctxmode.codemode.tools.functions import tool
from ctxmode.codemode.tools.tool import Caller, Tool

__all__ = ["Call", "Caller", "Codemode", "Image", "Result", "Tool", "tool"]
