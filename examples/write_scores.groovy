// Sets a property of vertices in JanusGraph from a CSV file of Shoal's: either `_id` and then a
// score, or the vertices.csv of an export, which has the key among its columns.
// It is not tested against JanusGraph; try it on a copy of the graph first.
//
//   gremlin> :load examples/write_scores.groovy
//   gremlin> graph = JanusGraphFactory.open('conf/janusgraph-cql.properties')
//   gremlin> writeScores(graph, 'rank.csv', 'rank')
//   gremlin> writeScores(graph, 'wcc.csv', 'component', { cell -> cell })      // as text
//
// Ids and scores reach the graph as values and never as script, so no cell can run as code.

// The cells of the next row, or null at the end. A quoted cell may hold commas and line ends.
List readRow(Reader reader) {
    def cells = []
    def cell = new StringBuilder()
    boolean quoted = false
    int previous = -1
    for (int code = reader.read(); code >= 0; code = reader.read()) {
        def character = String.valueOf((char) code)
        if (character == '"') {
            quoted = !quoted
            if (quoted && previous == code) {
                cell.append('"')
            }
        } else if (quoted || !(character in [',', '\r', '\n'])) {
            cell.append(character)
        } else if (character != '\r') {
            cells << cell.toString()
            cell = new StringBuilder()
            if (character == '\n') {
                return cells
            }
        }
        previous = code
    }
    return previous < 0 ? null : cells << cell.toString()
}

// JanusGraph's ids are longs, unless the graph allows strings too.
def vertexId(String cell) {
    return cell.isLong() && cell.toLong().toString() == cell ? cell.toLong() : cell
}

// One transaction. Returns how many of the vertices were found.
int writeBatch(graph, String key, Map scores) {
    def ids = scores.keySet().collect { cell -> vertexId(cell) }
    def vertices = graph.traversal().V(ids.toArray()).toList()
    vertices.each { vertex ->
        vertex.property(VertexProperty.Cardinality.single, key, scores[vertex.id().toString()])
    }
    if (graph.features().graph().supportsTransactions()) {
        graph.tx().commit()
    }
    return vertices.size()
}

// Running it again sets the same values, so a run that failed can simply be repeated.
Map writeScores(graph, String path, String key,
                Closure parse = { cell -> Double.valueOf(cell) }, int batchSize = 1000) {
    long rows = 0
    long written = 0
    new File(path).withReader('UTF-8') { reader ->
        def header = readRow(reader)
        int column = header == null || header.size() < 2 ? -1 :
                     header[0] == '_id' ? 1 :
                     header[0] == '~id' ? header.findIndexOf { it.startsWith(key + ':') } : -1
        if (column < 0) {
            throw new IllegalArgumentException(path + ' needs a column of ids and one of scores')
        }
        def scores = [:]
        for (def row = readRow(reader); row != null; row = readRow(reader)) {
            if (row.size() > column && row[column] != '') {
                scores.put(row[0], parse(row[column]))
                rows++
            }
            if (scores.size() == batchSize) {
                written += writeBatch(graph, key, scores)
                scores.clear()
            }
        }
        // With no ids, g.V() would be every vertex.
        written += scores ? writeBatch(graph, key, scores) : 0
    }
    return [written: written, notFound: rows - written]
}
