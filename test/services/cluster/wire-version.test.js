/** Members of another wire version. The tables of format 1 were written by a release that had wire version 1. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kvm } from '@nats-io/kv';
import { connect } from '@nats-io/transport-node';
import { Cluster } from 'corecast/cluster';
import { describe, expect, onTestFinished, test } from 'vitest';
import { rejectionOf } from '../../fixtures/system.js';
import { untilSettled } from './fixtures/assertions.js';
import { newCluster, sharedNats } from './fixtures/cluster.js';
import { Sharded } from './fixtures/entities.js';

const nats = sharedNats();
const TYPES = { types: [Sharded] };
const RENEWAL_MS = 100;

const format1 = (name) => JSON.parse(readFileSync(new URL(`fixtures/roster-format-1-${name}.json`, import.meta.url)));

async function clusterWith(table, config = '') {
  const join = newCluster(nats, TYPES, `corecast.cluster.lease = 4s\n${config}`);
  const client = await connect({ servers: nats.url });
  onTestFinished(() => client.close());
  const bucket = await new Kvm(client).create(`corecast_${join.clusterName}`, { allow_direct: false });
  const write = (next) => bucket.put('roster', JSON.stringify(next));
  const read = async () => (await bucket.get('roster')).json();
  await write(table);
  return { join, read, write };
}

/** Renews the lease of the table's first member until the promise has settled. */
async function renewUntil(promise, { read, write }) {
  while (await Promise.race([promise.then(() => false), sleep(RENEWAL_MS, true)])) {
    const table = await read();
    table.members[0].beat++;
    await write(table);
  }
  return promise;
}

describe.each([
  { version: 1, table: format1('one-member') },
  { version: 3, table: { ...format1('one-member'), format: 2, wireVersion: 3 } },
])('a member of wire version $version', ({ version, table }) => {
  test.each(['new', 'old-a'])('keeps the member %s out while it lives, and is left undisturbed', async (name) => {
    // No lease is to run out, however slow the machine.
    const members = [{ ...table.members[0], leaseMs: 60_000 }];
    const cluster = await clusterWith({ ...table, members });
    const { system } = await cluster.join.start(name);
    const error = await renewUntil(rejectionOf(Cluster.join(system, TYPES)), cluster);
    expect(error.code).toBe('CLUSTER_JOIN');
    expect(error.message).toContain(
      `(old-a) have wire version ${version}, and this release of corecast has 2. Stop them all`,
    );
    expect(await cluster.read()).toEqual({ ...table, members: [{ ...members[0], beat: expect.any(Number) }] });
  });

  test('that has died holds a join up only for its lease, even past join-timeout', async () => {
    const { join, read } = await clusterWith(table, 'corecast.cluster.join-timeout = 2s');
    await untilSettled(await join('a'));
    expect(await read()).toMatchObject({ format: 2, wireVersion: 2, epoch: table.epoch });
  });
});

test('a table whose members of wire version 1 have left is taken over, in a format that their release refuses', async () => {
  const table = format1('empty');
  const { join, read } = await clusterWith(table);
  await untilSettled(await join('a'), await join('b'));
  expect(await read()).toMatchObject({ format: 2, wireVersion: 2, epoch: table.epoch, left: table.left });
});

test('a table of a later format is refused, and left as it is', async () => {
  const table = { ...format1('empty'), format: 3 };
  const { join, read } = await clusterWith(table);
  const error = await rejectionOf(join('a'));
  expect(error).toMatchObject({ code: 'CLUSTER_JOIN', message: expect.stringContaining('needs a newer corecast') });
  expect(await read()).toEqual(table);
});
