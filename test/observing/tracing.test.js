/** Tracing, with the real OpenTelemetry SDK on every thread. */
import {
  baggageEntryMetadataFromString,
  context,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { afterAll, describe, expect, test } from 'vitest';
import { Wallet } from '../fixtures/actors/observed.js';
import { times } from '../fixtures/helpers.js';
import { Collector, inbox, ownSystem, sharedSystem } from '../fixtures/system.js';
import { onSpans } from './fixtures/spans.js';
import { PROPAGATION } from './fixtures/stats.js';
import { Traced } from './fixtures/traced.js';

const CONFIG = `${PROPAGATION}
  corecast.tracing.setup = "${new URL('fixtures/sdk.js', import.meta.url)}"
  corecast.persistence.sqlite.path = ":memory:"`;
const shared = sharedSystem(CONFIG);
const spawn = (dispatcher, name) => shared.system.spawn(Traced, { dispatcher, name });

const spans = new Collector();
afterAll(onSpans(spans.add));

/** Runs `work` in a new trace. `next` waits for the span of a name below a given one. */
function inTrace(work, from = ROOT_CONTEXT) {
  return trace.getTracer('test').startActiveSpan('request', {}, from, async (span) => {
    const result = await work();
    span.end();
    return { result, ...span.spanContext() };
  });
}

function below({ traceId, spanId }, name) {
  return spans.find((span) => span.traceId === traceId && span.parent === spanId && span.name === name);
}

function fromHeaders(headers, work) {
  return context.with(propagation.extract(ROOT_CONTEXT, headers), work);
}

test('one trace follows a message across two workers, their awaits and back', async () => {
  const [a, b, c] = [spawn('left', 'a'), spawn('right', 'b'), spawn('main', 'c')];
  const request = await inTrace(() => a.ask.relay([b, c]));
  const first = await below(request, 'Traced.relay');
  const second = await below(first, 'Traced.relay');
  const third = await below(second, 'Traced.relay');
  expect(new Set([first, second, third].map(({ threadId }) => threadId)).size).toBe(3);
  expect(second).toMatchObject({ kind: SpanKind.CONSUMER, status: { code: SpanStatusCode.UNSET } });
  expect(second.attributes).toStrictEqual({
    'messaging.system': 'corecast',
    'messaging.operation.type': 'process',
    'messaging.operation.name': 'relay',
    'messaging.destination.name': '/user/b',
    'messaging.message.id': expect.stringMatching(/^\d+-\d+$/),
    'corecast.sender': '/user/a',
    'corecast.hops': 2,
    'corecast.waited_ms': expect.any(Number),
  });
});

test.each(['balancing', 'round-robin', 'broadcast'])('requests to a %s pool keep their own traces', async (router) => {
  const pool = shared.system.pool(Traced, { size: 2, router });
  const requests = await Promise.all(times(50, () => inTrace(() => pool.ask.look())));
  expect(requests.map(({ result }) => result.traceId)).toEqual(requests.map(({ traceId }) => traceId));
  expect((await below(requests[49], 'Traced.look')).attributes['messaging.destination.name']).toMatch(/\/\$[12]$/);
});

test('a persistent entity keeps the trace past its write, and the journal has no span', async () => {
  const listener = spawn('left');
  const requests = await Promise.all(
    times(5, (index) => inTrace(() => shared.system.entity(Wallet, `w${index}`).ask.deposit(1, listener))),
  );
  for (const request of requests) await below(await below(request, 'Wallet.deposit'), 'Traced.echo');
  expect(
    spans.items.filter(({ attributes }) => attributes['messaging.destination.name']?.startsWith('/system')),
  ).toEqual([]);
});

test("a handler's own span lies between its message and those that it sends", async () => {
  const request = await inTrace(() => spawn('left').ask.askInOwnSpan(spawn('right')));
  const own = await below(await below(request, 'Traced.askInOwnSpan'), 'own');
  expect((await below(own, 'Traced.echo')).threadId).not.toBe(own.threadId);
});

test('a handler leaves its trace by way of the root context', async () => {
  const { result, traceId } = await inTrace(() => spawn('left').ask.askOutsideTrace(spawn('right')));
  expect(result.traceId).toMatch(/^[0-9a-f]{32}$/);
  expect(result.traceId).not.toBe(traceId);
});

test("a pipe's callback and a stream's steps stay in the trace", async () => {
  const [actor, reports] = [spawn('left'), inbox(shared.system)];
  const { result, traceId } = await inTrace(async () => {
    const items = [];
    actor.tell.reportAtPipe(reports.ref);
    for await (const item of actor.stream.traces()) items.push(item);
    return items;
  });
  expect([...result, await reports.find()]).toEqual([traceId, traceId, traceId]);
});

describe('what comes with a request from elsewhere', () => {
  const [traceId, spanId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];

  test('its trace, its state and that it is remote', async () => {
    const headers = { traceparent: `00-${traceId}-${spanId}-01`, tracestate: 'shop=7' };
    await fromHeaders(headers, () => spawn('left').ask.echo());
    expect(await below({ traceId, spanId }, 'Traced.echo')).toMatchObject({ state: 'shop=7', remoteParent: true });
  });

  test('the decision not to sample', async () => {
    const seen = await fromHeaders({ traceparent: `00-${traceId}-${spanId}-00` }, () =>
      spawn('left').ask.lookInChild(),
    );
    expect(seen).toMatchObject({ traceId, recording: false });
  });

  test('baggage, even with no span', async () => {
    const tenant = { value: 'é, =', metadata: baggageEntryMetadataFromString('ttl=1') };
    const carrying = propagation.setBaggage(
      ROOT_CONTEXT,
      propagation.createBaggage({ tenant, plan: { value: 'pro' } }),
    );
    expect((await context.with(carrying, () => spawn('left').ask.lookInChild())).baggage).toEqual([
      ['tenant', 'é, =', 'ttl=1'],
      ['plan', 'pro', undefined],
    ]);
  });
});

test('a failure is an error of its span, and a Rejection is not', async () => {
  const actor = spawn('left');
  const request = await inTrace(() => Promise.allSettled([actor.ask.fail(), actor.ask.refuse()]));
  expect(await below(request, 'Traced.fail')).toMatchObject({
    status: { code: SpanStatusCode.ERROR, message: 'boom' },
    events: [{ name: 'exception', attributes: { 'exception.type': 'RangeError' } }],
  });
  expect(await below(request, 'Traced.refuse')).toMatchObject({
    status: { code: SpanStatusCode.UNSET },
    attributes: { 'corecast.rejection': 'REFUSED' },
    events: [],
  });
});

test('the span of a handler that is dropped ends with an error', async () => {
  const { system } = await ownSystem(`${CONFIG}\n corecast.actor.stop-timeout = 1ms`);
  const [actor, calls] = [system.spawn(Traced), new Collector()];
  const gate = system.expose({ pass: () => new Promise(calls.add) });
  const request = await inTrace(() => actor.tell.wait(gate));
  const open = await calls.find();
  await system.stop(actor);
  open();
  expect((await below(request, 'Traced.wait')).status.message).toContain('overran stop-timeout');
});

test('a tracer that throws is logged, and the message is handled', async () => {
  expect(await spawn('left').ask.breakTracer()).toBe('handled');
  expect(await shared.logs.find(({ message }) => message.includes('tracer'))).toMatchObject({
    level: 'error',
    message: 'The tracer threw: a broken processor',
  });
});

describe.each(['left', 'main'])('on %s, a trace does not leak', (dispatcher) => {
  test('into messages that are handled beside its own', async () => {
    const [a, b] = times(2, () => spawn(dispatcher));
    const pairs = await Promise.all(times(20, () => Promise.all([inTrace(() => a.ask.look()), b.ask.look()])));
    expect(pairs.every(([{ traceId, result }]) => result.traceId === traceId)).toBe(true);
    expect(new Set(pairs.flatMap((pair) => pair.map(({ traceId }) => traceId))).size).toBe(40);
  });

  test('into the start of an actor that it spawns', async () => {
    const { result, traceId } = await inTrace(() => spawn(dispatcher).ask.lookInChild());
    expect(result).toMatchObject({ traceId, startedIn: undefined });
  });

  test.each(['reportAtTick', 'reportAtEvent', 'reportAtEnd'])('from %s() into what follows', async (method) => {
    const [actor, reports] = [spawn(dispatcher), inbox(shared.system)];
    const { traceId } = await inTrace(() => actor.ask[method](reports.ref));
    const [reported] = await reports.first(1);
    await shared.system.stop(actor);
    expect(reported).not.toBe(traceId);
  });

  test('into a resource that it is the first to use', async () => {
    expect((await inTrace(() => spawn(dispatcher).ask.useResource())).result).toBeUndefined();
  });

  test('into the caller', async () => {
    await spawn(dispatcher).ask.look();
    expect(trace.getActiveSpan()).toBeUndefined();
  });
});

test("a worker's log line is not written in the trace of whoever woke the main thread", async () => {
  const traces = new Collector();
  const info = () => traces.add(trace.getActiveSpan()?.spanContext().traceId);
  const { system } = await ownSystem(CONFIG, { logger: { debug() {}, info, warn() {}, error() {} } });
  const [quiet, talker] = times(2, () => system.spawn(Traced));
  await Promise.all([system.ready(quiet), system.ready(talker)]);
  for (let round = 0; round < 20; round++) {
    await new Promise(setImmediate);
    await Promise.all([inTrace(() => quiet.ask.echo()), talker.ask.log()]);
  }
  expect(new Set(await traces.first(20))).toEqual(new Set([undefined]));
});

test('tracing.enabled = off leaves handlers outside any trace', async () => {
  const { system } = await ownSystem(`${CONFIG}\n corecast.tracing.enabled = off`);
  const { result } = await inTrace(() => system.spawn(Traced, { dispatcher: 'main' }).ask.look());
  expect(result.traceId).toBeUndefined();
});
