from tests.logs.node import node

__all__ = ["node"]
