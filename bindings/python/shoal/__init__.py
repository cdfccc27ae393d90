"""Shoal, a distributed OLAP graph engine, in this process.

    db = shoal.open("shop")
    db.load(vertices=users, edges=orders)
    db.run("g.V(who).out().values('name')", who=7).to_list()

docs/python.md is the manual.
"""
from shoal._database import Database, from_networkx, open
from shoal._errors import (Error, InternalError, InvalidError, IOError, LimitError, ShoalWarning,
                           SyntaxError, UnsupportedError)
from shoal._native import VERSION
from shoal._result import Result
from shoal._sources import Source
from shoal._values import Edge, Entry, Path, Property, Subgraph, Vertex, VertexProperty

__version__: str = VERSION

__all__ = ["Database", "Edge", "Entry", "Error", "IOError", "InternalError", "InvalidError",
           "LimitError", "Path", "Property", "Result", "ShoalWarning", "Source", "Subgraph",
           "SyntaxError", "UnsupportedError", "Vertex", "VertexProperty", "from_networkx", "open"]
