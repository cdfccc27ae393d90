"""The scripts in examples/, against plain Python."""
import csv
import json
from collections import Counter, defaultdict

import pytest
from driver import ROOT, plain

EXAMPLES = ROOT / "examples"

pytestmark = pytest.mark.parametrize("ranks", [0, 3])


def run(shoal, script, ranks, *words):
    done = shoal.ok("run", "--format", "graphson", *words, EXAMPLES / script, ranks=ranks)
    assert "warning" not in done.stderr
    return [plain(json.loads(line)["result"]) for line in done.stdout.splitlines()]


def load(shoal, name):
    """Imports a file of edges, and gives each as its ends and its numbers."""
    shoal.ok("import", EXAMPLES / name)
    _, *rows = csv.reader((EXAMPLES / name).read_text().splitlines())
    return [(source, target, *map(int, numbers)) for source, target, _, *numbers in rows]


def test_the_turing_machine_is_the_busy_beaver(shoal, ranks):
    rules = dict(A0="1RB", A1="1LB", B0="1LA", B1="0LC", C0="1RH", C1="1LD", D0="1RD", D1="0RA")
    tape, head, state, moves = [0] * 16, 11, "A", Counter()
    while state != "H":
        moves[state] += 1
        symbol, move, state = rules[f"{state}{tape[head]}"]
        tape[head] = int(symbol)
        head += 1 if move == "R" else -1
    assert (sum(tape), moves.total()) == (13, 107)
    assert run(shoal, "turing_machine.uql", ranks) == [[], [moves], [tape]]


def test_the_search_finds_every_ring(shoal, ranks):
    large = [payment for payment in load(shoal, "payments.csv") if payment[2] >= 5000]
    chains, rings = [[payment] for payment in large], []
    for length in range(2, 6):
        chains = [[*chain, payment] for chain in chains for payment in large
                  if payment[0] == chain[-1][1] and payment[3] > chain[-1][3]
                  and payment[0] not in [earlier[0] for earlier in chain]]
        rings += [{"ring": [each[0] for each in chain], "amount": min(each[2] for each in chain)}
                  for chain in chains if length >= 3 and chain[-1][1] == chain[0][0]]
    assert len(rings) >= 3
    assert run(shoal, "fraud_rings.uql", ranks)[-1] == sorted(rings, key=lambda x: -x["amount"])


def test_the_recommender_counts_votes(shoal, ranks):
    rated, liked = defaultdict(set), defaultdict(set)
    for customer, product, stars in load(shoal, "ratings.csv"):
        rated[customer].add(product)
        liked[customer] |= {product} if stars >= 4 else set()

    def ranking(customer):
        votes = Counter(product for theirs in liked.values() for _ in theirs & liked[customer]
                        for product in theirs - rated[customer])
        return sorted(votes.items(), key=lambda pair: (-pair[1], pair[0]))

    best, _, stored = run(shoal, "recommend.uql", ranks, "--param", 'customer="c2"')
    assert [(row["product"], row["votes"]) for row in best] == ranking("c2")[:3] != []
    assert [(row["customer"], row["product"]) for row in stored] == [
        (customer, (ranking(customer) or [["nothing yet"]])[0][0]) for customer in sorted(rated)]


def test_purchases_lead_to_departments_and_stored_recommendations(shoal, ranks):
    buyers, baskets = defaultdict(set), defaultdict(set)
    for customer, product in load(shoal, "purchases.csv"):
        buyers[product].add(customer)
        baskets[customer].add(product)
    departments = [["bell", "bike_lock", "helmet", "pannier", "pump"],
                   ["cake_tin", "flour_sieve", "rolling_pin", "scales", "whisk"],
                   ["compass", "lantern", "sleeping_bag", "stove", "tent"]]
    similar = {a: sorted((-len(buyers[a] & buyers[b]) / len(buyers[a] | buyers[b]), b)
                         for b in buyers if b != a and len(buyers[a] & buyers[b]) >= 2)[:3]
               for a in buyers}
    offers = {customer: [(score, b) for a in basket for score, b in similar[a] if b not in basket
                         and any({a, b} <= set(each) for each in departments)]
              for customer, basket in sorted(baskets.items())}
    expected = [{"customer": customer, "product": min(each)[1]}
                for customer, each in offers.items() if each]
    assert len(expected) >= 15

    for _ in range(2):
        results = run(shoal, "communities.uql", ranks)
        assert results[2] == [{each[0]: each for each in departments}]
        assert results[-1] == expected
