"""An analyst's questions about the data of literature.py, in SQL and in Gremlin."""

from dataclasses import dataclass
from enum import Enum, auto


class Shape(Enum):
    """How the results of a traversal stand for the rows of the SQL."""

    ROWS = auto()  # Each is a row, in any order: a value, or a map with a value for each column.
    RANKING = auto()  # The same, in order.
    GROUPS = auto()  # One map, whose entries are the rows.


@dataclass(frozen=True)
class Question:
    kind: str
    sql: str
    spellings: dict[str, str]  # The steps after `g.`
    shape: Shape = Shape.ROWS


QUESTIONS = {
    "long_recent_papers": Question(
        "scan",
        "SELECT count(*) FROM paper WHERE year >= 2015 AND pages > 20 AND field <> 'biology'",
        {
            "chain": "V().hasLabel('paper').has('year', gte(2015)).has('pages', gt(20))"
                     ".has('field', neq('biology')).count()",
            "children": "V().hasLabel('paper').and(values('year').is(gte(2015)),"
                        " values('pages').is(gt(20))).not(has('field', 'biology')).count()",
        },
    ),
    "mentions_in_methods": Question(
        "scan",
        "SELECT sum(mentions) FROM cites WHERE section = 'method'",
        {
            "edges": "E().hasLabel('cites').has('section', 'method').values('mentions').sum()",
            "out": "V().outE('cites').has('section', 'method').values('mentions').sum()",
            "in": "V().hasLabel('paper').inE('cites').has('section', 'method')"
                  ".values('mentions').sum()",
        },
    ),
    "downloads_by_field": Question(
        "group",
        "SELECT field, avg(downloads) FROM paper GROUP BY field",
        {"group": "V().hasLabel('paper').group().by('field').by(values('downloads').mean())"},
        Shape.GROUPS,
    ),
    "authors_by_year": Question(
        "group",
        "SELECT year, count(DISTINCT source) FROM wrote JOIN paper ON target = id GROUP BY year",
        {
            "child": "V().hasLabel('paper').group().by('year').by(__.in('wrote').dedup().count())",
            "pairs": "V().hasLabel('author').as('a').out('wrote').values('year').as('y')"
                     ".dedup('a', 'y').groupCount()",
        },
        Shape.GROUPS,
    ),
    "physics_by_country": Question(
        "join",
        """SELECT country, count(*) FROM paper p JOIN wrote w ON w.target = p.id
           JOIN works_at a ON a.source = w.source JOIN institute i ON i.id = a.target
           WHERE field = 'physics' AND year >= 2010 GROUP BY country""",
        {
            "forward": "V().has('paper', 'field', 'physics').has('year', gte(2010)).in('wrote')"
                       ".out('works_at').groupCount().by('country')",
            "backward": "V().hasLabel('institute').as('i').in('works_at').out('wrote')"
                        ".has('field', 'physics').has('year', gte(2010)).select('i')"
                        ".groupCount().by('country')",
            "match": "V().match(__.as('a').out('works_at').as('i'), __.as('a').out('wrote')"
                     ".as('p'), __.as('p').has('field', 'physics').has('year', gte(2010)))"
                     ".select('i').groupCount().by('country')",
        },
        Shape.GROUPS,
    ),
    "citations_across_fields": Question(
        "join",
        """SELECT a.field, count(*) FROM cites JOIN paper a ON a.id = source
           JOIN paper b ON b.id = target WHERE a.field <> b.field GROUP BY a.field""",
        {
            "vertices": "V().hasLabel('paper').as('a').out('cites').where(neq('a')).by('field')"
                        ".select('a').groupCount().by('field')",
            "edges": "E().hasLabel('cites').as('c').outV().values('field').as('f').select('c')"
                     ".inV().values('field').where(neq('f')).select('f').groupCount()",
        },
        Shape.GROUPS,
    ),
    "namesakes": Question(
        "join on a value",
        """SELECT count(*) FROM author a JOIN author b ON a.surname = b.surname
           WHERE a.born = 1950 AND b.born > 1980""",
        {"scan": "V().has('author', 'born', 1950).as('a').V().has('author', 'born', gt(1980))"
                 ".where(eq('a')).by('surname').count()"},
    ),
    "authors_in_top_journals": Question(
        "semi-join",
        """SELECT count(*) FROM author a WHERE EXISTS (
             SELECT 1 FROM wrote w JOIN appeared_in p ON p.source = w.target
             JOIN journal j ON j.id = p.target WHERE w.source = a.id AND impact > 5)""",
        {
            "where": "V().hasLabel('author').where(out('wrote').out('appeared_in')"
                     ".has('impact', gt(5))).count()",
            "dedup": "V().has('journal', 'impact', gt(5)).in('appeared_in').in('wrote')"
                     ".dedup().count()",
        },
    ),
    "forgotten_papers": Question(
        "anti-join",
        """SELECT field, count(*) FROM paper p WHERE year < 2015 AND NOT EXISTS (
             SELECT 1 FROM cites JOIN paper q ON q.id = source
             WHERE target = p.id AND q.year >= 2015) GROUP BY field""",
        {
            "not": "V().has('paper', 'year', lt(2015)).not(__.in('cites').has('year', gte(2015)))"
                   ".groupCount().by('field')",
            "count": "V().has('paper', 'year', lt(2015)).where(__.in('cites')"
                     ".has('year', gte(2015)).count().is(0)).groupCount().by('field')",
        },
        Shape.GROUPS,
    ),
    "unreturned_citations": Question(
        "anti-join",
        """SELECT count(*) FROM cites c WHERE NOT EXISTS (
             SELECT 1 FROM cites d WHERE d.source = c.target AND d.target = c.source)""",
        {"not": "V().as('a').out('cites').not(out('cites').where(eq('a'))).count()"},
    ),
    "self_citations": Question(
        "cycle",
        """SELECT count(*) FROM wrote a JOIN cites c ON c.source = a.target
           JOIN wrote b ON b.target = c.target AND b.source = a.source""",
        {
            "chain": "V().hasLabel('author').as('a').out('wrote').out('cites').in('wrote')"
                     ".where(eq('a')).count()",
            "match": "V().match(__.as('a').out('wrote').as('p'), __.as('a').out('wrote').as('q'),"
                     " __.as('p').out('cites').as('q')).count()",
        },
    ),
    "citation_rings": Question(
        "cycle",
        """SELECT count(*) FROM cites a JOIN cites b ON b.source = a.target
           JOIN cites c ON c.source = b.target AND c.target = a.source
           WHERE a.mentions > 1 AND b.mentions > 1 AND c.mentions > 1""",
        {
            "chain": "V().as('a').outE('cites').has('mentions', gt(1)).inV()"
                     ".outE('cites').has('mentions', gt(1)).inV()"
                     ".outE('cites').has('mentions', gt(1)).inV().where(eq('a')).count()",
            "repeat": "V().as('a').repeat(outE('cites').has('mentions', gt(1)).inV()).times(3)"
                      ".where(eq('a')).count()",
        },
    ),
    "three_steps_back": Question(
        "loop",
        """WITH RECURSIVE reached(id, depth) AS (
             SELECT id, 0 FROM paper WHERE field = 'history' AND year = 2024
             UNION SELECT target, depth + 1 FROM reached JOIN cites ON source = id WHERE depth < 3)
           SELECT count(DISTINCT id) FROM reached WHERE depth > 0""",
        {
            "emit": "V().has('paper', 'field', 'history').has('year', 2024)"
                    ".repeat(out('cites')).emit().times(3).dedup().count()",
            "union": "V().has('paper', 'field', 'history').has('year', 2024).out('cites')"
                     ".union(identity(), out('cites'), out('cites').out('cites')).dedup().count()",
        },
    ),
    "lineage_of_methods": Question(
        "loop",
        """WITH RECURSIVE reached(id) AS (
             SELECT target FROM paper JOIN cites ON source = id
             WHERE field = 'astronomy' AND year = 2024 AND section = 'method'
             UNION SELECT target FROM reached JOIN cites ON source = id WHERE section = 'method')
           SELECT count(*) FROM reached""",
        {"dedup": "V().has('paper', 'field', 'astronomy').has('year', 2024)"
                  ".repeat(outE('cites').has('section', 'method').inV().dedup()).emit().count()"},
    ),
    "most_downloaded": Question(
        "top-k",
        """SELECT id, year, downloads FROM paper WHERE pages >= 10
           ORDER BY downloads DESC, id LIMIT 20""",
        {
            "order first": "V().has('paper', 'pages', gte(10)).order().by('downloads', desc).by(id)"
                           ".limit(20).project('id', 'year', 'downloads').by(id).by('year')"
                           ".by('downloads')",
            "project first": "V().has('paper', 'pages', gte(10)).project('id', 'year', 'downloads')"
                             ".by(id).by('year').by('downloads').order()"
                             ".by(select('downloads'), desc).by(select('id')).limit(20)",
        },
        Shape.RANKING,
    ),
    "most_cited_authors": Question(
        "top-k",
        """SELECT w.source, count(*) AS n FROM wrote w JOIN cites c ON c.target = w.target
           GROUP BY w.source ORDER BY n DESC, w.source LIMIT 10""",
        {
            "child": "V().hasLabel('author').project('id', 'n').by(id)"
                     ".by(out('wrote').in('cites').count()).order().by(select('n'), desc)"
                     ".by(select('id')).limit(10)",
            "groups": "V().out('cites').in('wrote').groupCount().by(id).unfold().order()"
                      ".by(values, desc).by(keys).limit(10).project('id', 'n').by(keys).by(values)",
        },
        Shape.RANKING,
    ),
    "most_coauthors": Question(
        "top-k",
        """SELECT a.source, count(DISTINCT b.source) AS n FROM wrote a JOIN wrote b
           ON a.target = b.target AND a.source <> b.source
           GROUP BY a.source ORDER BY n DESC, a.source LIMIT 10""",
        {"child": "V().hasLabel('author').as('a').project('id', 'n').by(id).by(out('wrote')"
                  ".in('wrote').where(neq('a')).dedup().count()).order().by(select('n'), desc)"
                  ".by(select('id')).limit(10)"},
        Shape.RANKING,
    ),
}
