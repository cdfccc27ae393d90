"""Does docs/tutorial.md through gremlinpython: python tutorial.py PORT"""
import sys
from datetime import datetime, timedelta, timezone

from gremlin_python.driver import serializer
from gremlin_python.driver.client import Client
from gremlin_python.driver.driver_remote_connection import DriverRemoteConnection
from gremlin_python.process.anonymous_traversal import traversal
from gremlin_python.process.graph_traversal import __
from gremlin_python.process.traversal import Order
from gremlin_python.statics import bigint, long

URL = f"ws://127.0.0.1:{sys.argv[1]}/gremlin"
RANK = 'algo(page_rank).params({project: "routes", normalized: true, damping: 0.85, tolerance: 1e-9'


def tutorial(client, g):
    def ask(script):
        return client.submit(script).all().result()

    assert ask("show().graph()")[0]["count"] == 12
    assert g.V().has("name", "Amberhithe").out("ferry").values("name").order().to_list() == [
        "Brinewick", "Cormorant Quay", "Eelgrass Landing"]
    ask('create().project("routes", {nodes: {"*": ["name"]}, edges: {"*": []}})')
    top = ask(RANK + ', columns: ["name"], order: "desc", limit: 3})')
    assert [(row["name"], round(row["rank"], 6)) for row in top] == [
        ("Cormorant Quay", 0.230425), ("Amberhithe", 0.198342), ("Inkwater", 0.10154)]
    ask(RANK + '}).write({file: {filename: "ranks.csv"}, db: {property: "rank"}})')
    assert g.V().order().by("rank", Order.desc).limit(1).project("port", "percent", "arrivals").by(
        "name").by(__.values("rank").math("floor(_ * 100)")).by(__.in_e().count()).next() == {
            "port": "Cormorant Quay", "percent": 23, "arrivals": 5}
    g.V().property("reach", __.out().out().dedup().count()).iterate()
    assert [each.key for each in g.V("amb").next().properties] == [
        "berths", "name", "rank", "reach"]
    assert g.with_("project", "routes").V("amb").next().properties[0].key == "name"
    ask('drop().project("routes")')


def types_and_transactions(g):
    moment = datetime(2024, 2, 29, 13, 5, 9, tzinfo=timezone(timedelta(hours=-3)))
    values = [bigint(2**70), long(-2**40), 0.1, "é", moment, timedelta(hours=1, seconds=2)]
    echoed = g.inject(*values).to_list()
    assert echoed == values, echoed
    for end, kept in (("rollback", 0), ("commit", 1)):
        tx = g.tx()
        tx.begin().add_v("buoy").iterate()
        getattr(tx, end)()
        assert g.V().has_label("buoy").count().next() == kept
    g.V().has_label("buoy").drop().iterate()


for kind in (serializer.GraphBinarySerializersV1, serializer.GraphSONSerializersV3d0,
             serializer.GraphSONSerializersV2d0):
    connections = [opener(URL, "g", message_serializer=kind())
                   for opener in (Client, DriverRemoteConnection)]
    try:
        tutorial(connections[0], traversal().with_(connections[1]))
        types_and_transactions(traversal().with_(connections[1]))
    finally:
        for connection in connections:
            connection.close()
    print(kind.__name__)
