"""What a seed inherits: a base class for each mode, and the helpers they share."""

from protocols.base import BaseCaSCompiler, BaseProtocol, BaseTDGCompiler

__all__ = ["BaseCaSCompiler", "BaseProtocol", "BaseTDGCompiler"]
