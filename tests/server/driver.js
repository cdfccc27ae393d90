// Drives a server with TinkerPop's JavaScript driver: node driver.js URL CERTIFICATE USER PASSWORD
'use strict';
const assert = require('assert/strict');
const fs = require('fs');
const gremlin = require('gremlin');

const { statics: __, P, TextP, t, order, column, scope, direction, merge, cardinality } = gremlin.process;
const { CardinalityValue } = require('gremlin/lib/process/graph-traversal');
const { SubgraphStrategy, PartitionStrategy, ReadOnlyStrategy, SeedStrategy } =
  require('gremlin/lib/process/traversal-strategy');
const { Client, DriverRemoteConnection, auth } = gremlin.driver;
const [url, certificate, user, password] = process.argv.slice(2);

const status = (code, cause) => (error) => error.statusCode === code && error.message.includes(cause);

async function bytecode(g) {
  const add = async (label, name) => (await g.addV(label).property('name', name).next()).value;
  const [ada, bo, notes] = [await add('person', 'ada'), await add('person', 'bo'), await add('book', 'notes')];
  const born = new Date('1815-12-10T01:02:03.004Z');
  await g.V(ada).property('age', 36).property('born', born).property('height', 1.65).iterate();
  const wrote = (await g.addE('wrote').from_(ada).to(notes).property('year', 1843).next()).value;
  await g.V(bo.id).addE('knows').to(__.V(ada.id)).iterate();

  // The ids that Shoal made up come back whole, and find their elements.
  const [name] = await g.V(ada).properties('name').toList();
  assert.ok([ada.id, wrote.id, name.id].every(Number.isSafeInteger));
  assert.deepEqual(await g.V().properties().hasId(name.id).value().toList(), ['ada']);
  assert.deepEqual(await g.E(wrote).values('year').toList(), [1843]);
  assert.deepEqual([wrote.outV.id, wrote.inV.id, wrote.properties[0].value], [ada.id, notes.id, 1843]);
  assert.deepEqual((await g.V(ada).next()).value.properties.map((each) => [each.key, each.value]), [
    ['age', 36], ['born', born], ['height', 1.65], ['name', 'ada']]);
  assert.deepEqual((await g.with_('materializeProperties', 'tokens').V(ada).next()).value.properties, []);

  const names = (traversal) => traversal.values('name').order().toList();
  assert.deepEqual(await names(g.V().is(P.within(bo, notes))), ['bo', 'notes']);
  assert.deepEqual(await names(g.inject(bo).out()), ['ada']);
  assert.deepEqual(await names(g.V().has('age', P.between(30, 40).and(P.not(P.eq(35))))), ['ada']);
  assert.deepEqual(await names(g.V().has('name', TextP.startingWith('b').or(P.within(['notes'])))), ['bo', 'notes']);
  assert.deepEqual(await names(g.V().has('name', P.within([]))), []);
  assert.deepEqual(await names(g.V(notes).to(direction.in, 'wrote')), ['ada']);
  assert.deepEqual(await g.inject([1, 2]).is(P.eq([1, 2])).count().toList(), [1]);
  assert.deepEqual((await g.V(bo).repeat(__.out()).times(2).path().by('name').next()).value.objects,
    ['bo', 'ada', 'notes']);
  assert.deepEqual(await g.V().groupCount().by(t.label).order(scope.local).by(column.values, order.desc)
    .select(column.keys).unfold().toList(), ['person', 'book']);
  assert.equal((await g.with_('batchSize', 7).V().repeat(__.both()).times(10).toList()).length, 96);

  assert.deepEqual(await names(g.withStrategies(new SubgraphStrategy({ vertices: __.hasLabel('book') }),
    new SeedStrategy({ seed: 1 })).withoutStrategies(ReadOnlyStrategy).V()), ['notes']);
  assert.deepEqual(await names(g.withStrategies(new PartitionStrategy(
    { partitionKey: 'name', readPartitions: ['bo'] })).V()), ['bo']);
  await assert.rejects(g.withStrategies(new ReadOnlyStrategy()).addV().iterate(), status(500, 'ReadOnlyStrategy'));
  await assert.rejects(g.with_('evaluationTimeout', 20).inject(1).repeat(__.identity()).iterate(),
    status(598, 'evaluationTimeout'));
  await assert.rejects(g.addV().fail('no luck').iterate(), status(595, 'no luck'));
  await assert.rejects(g.V().map(() => 'it.get()').toList(), status(500, 'lambdas cannot be run'));
  const all = await Promise.all([...Array(100).keys()].map((number) => g.inject(number).next()));
  assert.deepEqual(all.map((each) => each.value), [...Array(100).keys()]);
}

// GraphSON 2 has only text for the keys of a map.
async function maps(g) {
  const cy = new Map([[t.label, 'person'], ['name', 'cy']]);
  await g.mergeV(cy).iterate();
  await g.mergeV(cy).option(merge.onMatch, new Map([['name', CardinalityValue.list('cyril')]])).iterate();
  await g.V().has('name', 'cy').property(cardinality.single, 'age', 5).iterate();
  assert.deepEqual((await g.V().has('name', 'cy').valueMap().next()).value,
    new Map([['age', [5]], ['name', ['cy', 'cyril']]]));
  assert.equal((await g.V().has('name', 'cy').elementMap().next()).value.get(t.label), 'person');
}

async function scripts(options) {
  const client = new Client(url, options);
  assert.deepEqual((await client.submit('g.V().has("name", x).values("age")', { x: 'ada' })).toArray(), [36]);
  assert.equal((await client.submit('algo(degree)')).length, (await client.submit('g.V()')).length);
  await assert.rejects(client.submit('g.V().ou()'), status(597, 'there is no step "ou"'));
  const sizes = [];
  for await (const batch of client.stream('g.inject(1..5).unfold()', null, { batchSize: 2 })) {
    sizes.push(batch.length);
  }
  assert.deepEqual(sizes, [2, 2, 1]);

  const session = new Client(url, { ...options, processor: 'session' });
  await session.submit('ada = g.V().has("name", x).next();[]', { x: 'ada' });
  assert.deepEqual((await session.submit('g.V(ada).out().values("name")')).toArray(), ['notes']);
  await assert.rejects(client.submit('ada'), status(597, 'no variable'));
  await Promise.all([session.close(), client.close()]);
}

async function transactions(g) {
  const count = async (source) => (await source.V().hasLabel('new').count().next()).value;
  for (const [end, kept] of [['rollback', 0], ['commit', 2]]) {
    const tx = g.tx();
    const gtx = tx.begin();
    await Promise.all([gtx.addV('new').iterate(), gtx.addV('new').iterate()]);
    assert.deepEqual([await count(gtx), await count(g)], [2, 0]);
    await tx[end]();
    assert.equal(await count(g), kept);
  }
}

async function main() {
  const ca = fs.readFileSync(certificate);
  const stranger = new Client(url, { ca, authenticator: new auth.PlainTextSaslAuthenticator(user, 'wrong') });
  await assert.rejects(stranger.submit('1'), status(401, 'password is wrong'));
  await stranger.close();

  for (const name of ['graphbinary-v1.0', 'gremlin-v3.0+json', 'gremlin-v2.0+json']) {
    const options = {
      ca, mimeType: `application/vnd.${name}`, authenticator: new auth.PlainTextSaslAuthenticator(user, password),
    };
    const connection = new DriverRemoteConnection(url, options);
    const g = gremlin.process.AnonymousTraversalSource.traversal().withRemote(connection);
    await g.V().drop().iterate();
    await bytecode(g);
    await (name.includes('v2') || maps(g));
    await scripts(options);
    await transactions(g);
    await connection.close();
    console.log(name);
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
