import { readFileSync } from 'node:fs';
import { Actor } from 'corecast';
import { registerMetrics } from 'corecast/inspector';
import { Counter, Registry, register } from 'prom-client';
import { describe, expect, test, vi } from 'vitest';
import { project } from '../fixtures/project.js';
import { listen, ownSystem, rejectionOf } from '../fixtures/system.js';
import { Account, PingPong, SampleActor } from './fixtures/actors.js';
import { block, get, parseMetrics, repeat, showStore, startInspector } from './fixtures/inspector.js';

const LONG_TIMEOUT = { timeout: 30_000 };

async function startWithMetrics(config, options) {
  const { system } = await ownSystem(config, options);
  const registry = new Registry();
  const remove = await registerMetrics(system, { registry });
  const scrape = async () => parseMetrics(await registry.metrics());
  return { system, registry, remove, scrape, read: (name, labels) => async () => (await scrape()).value(name, labels) };
}

describe('series', () => {
  test('count messages, failures, restarts and dead letters by class', async () => {
    const { system, scrape } = await startWithMetrics('', { name: 'shop' });
    const sample = system.spawn(SampleActor, { dispatcher: 'left' });
    await rejectionOf(sample.ask.fail('no'));
    await rejectionOf(sample.ask.absent());
    await sample.ask.ping();
    const { value } = await scrape();
    for (const name of ['actors', 'failures_total', 'restarts_total', 'dead_letters_total']) {
      expect(value(name, { system: 'shop', class: 'SampleActor' }), name).toBe(1);
    }
    const { classes } = await system.stats();
    expect(value('messages_total', { class: 'SampleActor' })).toBe(classes[0].messages);
    expect(value('thread_messages_total', { dispatcher: 'left', thread: 'left-1' })).toBe(classes[0].messages);
  });

  test('hold histograms in seconds', async () => {
    const { system, scrape } = await startWithMetrics();
    await system.spawn(SampleActor, { dispatcher: 'main' }).ask.wait(30);
    const { all, value, text } = await scrape();
    const buckets = all('message_handling_seconds_bucket', { class: 'SampleActor' });
    const counts = buckets.map((bucket) => bucket.value);
    expect(text).toContain('# TYPE corecast_message_handling_seconds histogram');
    expect(counts).toEqual(counts.toSorted((a, b) => a - b));
    expect(buckets.map(({ labels }) => labels.le).slice(0, 4)).toEqual([
      '0.000001',
      '0.0000025',
      '0.000005',
      '0.00001',
    ]);
    expect(value('message_handling_seconds_bucket', { le: '0.025' })).toBe(0);
    expect(buckets.at(-1)).toMatchObject({ labels: { le: '+Inf' }, value: 1 });
    expect(value('message_handling_seconds_count')).toBe(1);
    expect(value('message_handling_seconds_sum')).toBeCloseTo((await system.stats()).classes[0].handling.sumMs / 1000);
  });

  test("follow Prometheus's conventions, and are all in the manual", async () => {
    const { text } = await (await startWithMetrics()).scrape();
    const manual = readFileSync(new URL('../../docs/inspector.md', import.meta.url), 'utf8');
    const types = Array.from(text.matchAll(/^# TYPE (\S+) (\S+)$/gm));
    expect(types.length).toBeGreaterThan(20);
    for (const [, name, type] of types) {
      expect(name).toMatch(/^corecast(_[a-z]+)+$/);
      expect(name).not.toMatch(/_(ms|count|sum|bucket)$/);
      expect(name.endsWith('_total'), name).toBe(type === 'counter');
      expect(manual).toContain(`\`${name.replace('corecast_', '')}\``);
    }
    for (const [name] of manual.matchAll(/corecast_\w+/g)) expect(text).toContain(`# TYPE ${name} `);
  });

  test('have no label of an actor, and a bounded number of classes', async () => {
    const { system, scrape } = await startWithMetrics();
    await rejectionOf(system.entity(Account, 'secret-id').ask.fail('secret-error'));
    await system.entity(Account, 'secret-too').ask.ping();
    for (let index = 0; index < 400; index++) {
      const name = `Made${index}`;
      await system.ready(system.spawn({ [name]: class extends Actor {} }[name], { dispatcher: 'main' }));
    }
    const { text, series, all, value } = await scrape();
    const keys = new Set(series.flatMap(({ labels }) => Object.keys(labels)));
    expect(keys).toEqual(new Set(['system', 'dispatcher', 'thread', 'class', 'method', 'le']));
    expect(text).not.toMatch(/secret|\/user/);
    expect(all('actors').length).toBeLessThanOrEqual(256);
    expect(all('actors').reduce((sum, each) => sum + each.value, 0)).toBe(401);
    expect(value('actors', { class: '(other)' })).toBeGreaterThan(0);
  });

  test('say where the CPU goes, and give each named pool a label, up to a bound', async () => {
    const { system, scrape } = await startWithMetrics();
    const spawnPool = (name) => system.pool(SampleActor, { name, size: 1, dispatcher: 'main' });
    await spawnPool('a').ask.compute(50);
    await system.ready(spawnPool(undefined));
    const first = await scrape();
    expect(first.value('method_busy_seconds_total', { class: 'SampleActor', method: 'compute' })).toBeGreaterThan(0.04);
    expect(
      first
        .all('pool_size')
        .map(({ labels, value }) => `${labels.pool} ${value}`)
        .sort(),
    ).toEqual(['(other) 1', '/user/a 1']);

    for (let index = 0; index < 70; index++) await system.ready(spawnPool(`b${index}`));
    const { all, value } = await scrape();
    expect([all('pool_size').length, value('pool_size', { pool: '(other)' })]).toEqual([65, 8]);
  });

  test("hold the store's backlog and each projection's lag", async () => {
    const { system, scrape } = await startWithMetrics();
    showStore(system);
    const { all } = await scrape();
    const values = (labels, ...names) => names.map((name) => all(name, labels)[0].value);
    const counts = ['waiting', 'due', 'failing', 'parked'].map((kind) => `stored_${kind}_messages`);
    expect(values({ type: 'Order' }, ...counts, 'stored_overdue_seconds')).toEqual([7, 3, 2, 1, 4]);
    expect(values({ projection: 'Totals' }, 'projection_lag_events', 'projection_lag_seconds')).toEqual([120, 5]);
  });

  test('never fall when a thread is replaced', async () => {
    const { system, scrape } = await startWithMetrics();
    const sample = system.spawn(SampleActor, { dispatcher: 'left' });
    for (let count = 0; count < 50; count++) await sample.ask.ping();
    const before = await scrape();
    await rejectionOf(sample.ask.exit());
    await sample.ask.ping();
    const after = await scrape();
    for (const { name, labels, value } of before.series.filter((each) =>
      /_(total|bucket|sum|count)$/.test(each.name),
    )) {
      expect(after.value(name, labels), name).toBeGreaterThanOrEqual(value);
    }
    expect(after.value('dispatcher_threads_lost_total', { dispatcher: 'left' })).toBe(1);
  });

  test('of a thread that has ended disappear, and its dispatcher keeps the count', async () => {
    const { system, read } = await startWithMetrics();
    const sample = system.spawn(SampleActor, { dispatcher: 'pinned' });
    await sample.ask.ping();
    expect(await read('thread_messages_total', { dispatcher: 'pinned' })()).toBe(1);
    await system.stop(sample);
    await expect.poll(read('thread_messages_total', { dispatcher: 'pinned' }), LONG_TIMEOUT).toBeUndefined();
    expect(await read('dispatcher_messages_total', { dispatcher: 'pinned' })()).toBe(1);
  });
});

describe('there is a gauge for', () => {
  test('a growing mailbox', async () => {
    const { system, read } = await startWithMetrics();
    const sample = system.spawn(SampleActor);
    for (let count = 0; count < 500; count++) sample.tell.wait(200);
    await expect.poll(read('deepest_mailbox_messages', { class: 'SampleActor' }), LONG_TIMEOUT).toBeGreaterThan(300);
    await system.stop(sample);
  });

  test('a blocked thread', async () => {
    const { system, read } = await startWithMetrics();
    const open = await block(system.spawn(SampleActor, { dispatcher: 'left' }));
    await expect.poll(read('thread_blocked_seconds', { thread: 'left-1' }), LONG_TIMEOUT).toBeGreaterThan(0.5);
    open();
    await expect.poll(read('thread_blocked_seconds', { thread: 'left-1' }), LONG_TIMEOUT).toBe(0);
  });

  test('a restart loop', async () => {
    const { system, read } = await startWithMetrics();
    const sample = system.spawn(SampleActor);
    repeat(10, () => sample.tell.fail('again'));
    await expect.poll(read('worst_actor_failures', { class: 'SampleActor' }), LONG_TIMEOUT).toBeGreaterThan(10);
  });

  test.each([
    ['busiest_exchange_rate', ''],
    ['longest_chain_hops', 'corecast.context-propagation = on'],
  ])('a message loop: %s', async (name, config) => {
    const { system, read } = await startWithMetrics(config);
    const [a, b] = [system.spawn(PingPong), system.spawn(PingPong)];
    expect(await read(name)()).toBe(0);
    a.tell.hit(b);
    await expect.poll(read(name), LONG_TIMEOUT).toBeGreaterThan(100);
    await system.stop(a);
  });

  test('a loop that the hop limit has cut', async () => {
    const { system, read } = await startWithMetrics('corecast { context-propagation = on, hop-limit = 10 }');
    const letters = listen(system, 'deadLetter');
    system.spawn(PingPong).tell.hit(system.spawn(PingPong));
    await letters.find();
    const { at } = (await system.stats()).recentDeadLetters[0];
    expect(await read('hop_limit_timestamp_seconds')()).toBe(at / 1000);
  });
});

describe('a registry', () => {
  test('takes one reading for a scrape, and for many at once', async () => {
    const { system, scrape } = await startWithMetrics();
    const stats = vi.spyOn(system, 'stats');
    await scrape();
    expect(stats).toHaveBeenCalledTimes(1);
    await Promise.all(Array.from({ length: 20 }, scrape));
    expect(stats).toHaveBeenCalledTimes(2);
  });

  test("is prom-client's global one by default", async () => {
    const remove = await registerMetrics((await ownSystem()).system);
    expect(await register.metrics()).toContain('corecast_thread_actors{system="corecast"');
    remove();
    expect(register.getMetricsAsArray()).toEqual([]);
  });

  test('holds two systems, even of one name, each until it is removed or ends', async () => {
    const { registry, remove, scrape } = await startWithMetrics();
    const { system } = await ownSystem();
    await registerMetrics(system, { registry });
    const systems = async () => (await scrape()).all('thread_actors').map(({ labels }) => labels.system);
    expect(await systems()).toEqual(['corecast', 'corecast-2']);
    remove();
    remove();
    expect(await systems()).toEqual(['corecast-2']);
    await system.terminate();
    await system.whenTerminated;
    await expect.poll(() => registry.getMetricsAsArray()).toEqual([]);
  });

  test('can be reset, cleared and read as JSON or OpenMetrics', async () => {
    const { system, registry } = await startWithMetrics();
    await system.spawn(SampleActor).ask.ping();
    registry.resetMetrics();
    const json = await registry.getMetricsAsJSON();
    expect(json.find(({ name }) => name === 'corecast_messages_total')).toMatchObject({ values: [{ value: 1 }] });
    registry.clear();
    await registerMetrics(system, { registry });
    registry.setContentType(Registry.OPENMETRICS_CONTENT_TYPE);
    expect(await registry.metrics()).toContain(
      '# TYPE corecast_messages counter\ncorecast_messages_total{system="corecast",class="SampleActor"} 1\n',
    );
  });

  test('that has one of the names is left as it was', async () => {
    const registry = new Registry();
    const own = new Counter({ name: 'corecast_restarts_total', help: 'Mine.', registers: [registry] });
    await expect(registerMetrics((await ownSystem()).system, { registry })).rejects.toThrow('corecast_restarts_total');
    expect(registry.getMetricsAsArray()).toEqual([own]);
  });
});

describe('/metrics', () => {
  test('leaves the global registry alone', async () => {
    const { body, headers } = await get((await startInspector()).url, '/metrics');
    expect(headers['content-type']).toBe(Registry.PROMETHEUS_CONTENT_TYPE);
    expect(parseMetrics(body).value('dispatcher_threads', { dispatcher: 'main' })).toBe(1);
    expect(register.getMetricsAsArray()).toEqual([]);
  });

  test("serves all of the program's registry, in which a system counts once", async () => {
    const registry = new Registry();
    const own = new Counter({ name: 'orders_total', help: 'Orders.', registers: [registry] });
    const { system, inspector, url } = await startInspector('', { registry });
    const remove = await registerMetrics(system, { registry });
    remove();
    const { body } = await get(url, '/metrics');
    expect(body).toContain('orders_total 0');
    expect(parseMetrics(body).all('thread_actors')).toHaveLength(1);
    await inspector.close();
    expect(registry.getMetricsAsArray()).toEqual([own]);
  });

  test('names the install command if prom-client is missing, and the page works', async () => {
    const main = `import { ActorSystem } from 'corecast';
      import { inspect, registerMetrics } from 'corecast/inspector';
      const system = await ActorSystem.start();
      const { url } = await inspect(system, { port: 0 });
      const [page, metrics] = [await fetch(url), await fetch(url + '/metrics')];
      const { message } = await registerMetrics(system).catch((error) => error);
      console.log('REPORT', JSON.stringify([page.status, metrics.status, await metrics.text(), message]));
      await system.terminate();`;
    const advice = expect.stringContaining('Run `npm install prom-client`');
    expect(await project({ 'main.js': main }).node(['main.js'])).toEqual([200, 501, advice, advice]);
  });
});
