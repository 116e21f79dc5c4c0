import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { inspect } from 'corecast/inspector';
import { describe, expect, test, vi } from 'vitest';
import { project } from '../fixtures/project.js';
import { Collector, ownSystem, rejectionOf } from '../fixtures/system.js';
import { SampleActor } from './fixtures/actors.js';
import { block, get, repeat, startInspector, subscribe } from './fixtures/inspector.js';

const isServing = (url) =>
  get(url, '/').then(
    () => true,
    ({ code }) => code !== 'ECONNREFUSED',
  );

describe('the page', () => {
  test('is served on loopback, with all that it links to and the licences of its libraries', async () => {
    const { url } = await startInspector();
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    const { body, headers } = await get(url, '/');
    expect(headers['content-type']).toBe('text/html; charset=utf-8');
    const linked = Array.from(body.matchAll(/(?:src|href)="(.*?)"/g), ([, path]) => path);
    expect(linked.sort()).toEqual(['icon.svg', 'main.js', 'style.css']);
    for (const path of linked) expect((await get(url, `/${path}`)).status).toBe(200);
    expect((await get(url, '/main.js')).body).toMatch(/preact.*Permission is hereby.*uplot.*Permission is hereby/s);
  });

  test.each(['/', '/metrics', '/events', '/tree?parent=/'])('HEAD %s has no body', async (path) => {
    const { url } = await startInspector();
    expect(await get(url, path, { method: 'HEAD' })).toMatchObject({ status: 200, body: '' });
  });
});

describe('updates', () => {
  test('hold rates of threads, traffic and classes', async () => {
    const { system, url } = await startInspector();
    const sample = system.spawn(SampleActor, { dispatcher: 'left' });
    repeat(5, () => sample.tell.ping());
    const { updates } = await subscribe(url);
    const update = await updates.find(({ traffic, classes }) => traffic.length > 0 && classes[0]?.perSecond > 0);
    expect(update.traffic).toMatchObject([{ from: 'main', to: 'left-1' }]);
    expect(update.threads.map(({ thread }) => thread)).toEqual(['main', 'left-1']);
    expect(update.threads[1].perSecond).toBeGreaterThan(0);
    expect(update.classes).toMatchObject([{ className: 'SampleActor', actors: 1, handling: { recent: true } }]);
  });

  test('tell a page that is opened later how long a worker and the main thread have been blocked', async () => {
    const { system, url } = await startInspector('left.blocked-thread-warning = off');
    await block(system.spawn(SampleActor, { dispatcher: 'left' }));
    const onMain = system.spawn(SampleActor, { dispatcher: 'main' });
    await onMain.ask.wait(600);
    await onMain.ask.compute(1200);
    const { threads, findings } = await (await subscribe(url)).updates.find();
    expect(threads[1].blocked.ms).toBeGreaterThan(1200);
    expect(findings.map(({ summary }) => summary)).toContain('main was blocked');
  });

  test('are the same for every page, and take one reading each', async () => {
    const { system, url } = await startInspector();
    const stats = vi.spyOn(system, 'stats');
    const pages = await Promise.all(Array.from({ length: 30 }, () => subscribe(url)));
    const { at } = await pages.at(-1).updates.find();
    await Promise.all(pages.map(({ updates }) => updates.find((update) => update.at === at)));
    const sent = new Set(pages.flatMap(({ updates }) => updates.items.map((update) => update.at)));
    // The first update takes two readings, and one more may be under way.
    expect(stats.mock.calls.length).toBeLessThanOrEqual(sent.size + 2);
  });
});

test('the tree is paged and searched', async () => {
  const { system, url } = await startInspector();
  await system.spawn(SampleActor, { name: 'sample' }).ask.spawnChildren(5);
  const tree = async (query) => JSON.parse((await get(url, `/tree?${query}`)).body);
  await expect.poll(() => tree('search=LEAF'), { timeout: 30_000 }).toMatchObject({ total: 5 });
  const first = await tree('parent=/user/sample&limit=3');
  const second = await tree(`parent=/user/sample&limit=3&after=${first.next}`);
  expect(new Set([...first.actors, ...second.actors].map(({ actor }) => actor)).size).toBe(5);
  expect(second.next).toBeUndefined();
});

describe('closing', () => {
  test('close() tells the pages, frees the port and leaves the system running', async () => {
    const { system, inspector, url } = await startInspector();
    const { ended } = await subscribe(url);
    await Promise.all([inspector.close(), inspector[Symbol.asyncDispose]()]);
    expect(await ended).toBe('closed');
    expect(await isServing(url)).toBe(false);
    expect((await inspect(system, { port: Number(new URL(url).port) })).url).toBe(url);
  });

  test('happens when the system terminates, after the last phase of the shutdown', async () => {
    const { system, url } = await startInspector();
    const { ended } = await subscribe(url);
    const seen = new Collector();
    system.onShutdown('actor-system-terminate', async () => seen.add((await get(url, '/metrics')).status));
    await system.terminate();
    expect(seen.items).toEqual([200]);
    expect(await isServing(url)).toBe(false);
    expect(await ended).toBe('terminated');
    await expect(inspect(system, { port: 0 })).rejects.toMatchObject({ name: 'ActorStoppedError' });
  });

  test('lets the process exit, though a client stays connected', async () => {
    const main = `import { connect } from 'node:net';
      import { once } from 'node:events';
      import { ActorSystem } from 'corecast';
      import { inspect } from 'corecast/inspector';
      const system = await ActorSystem.start();
      const { url } = await inspect(system, { port: 0 });
      const client = connect({ host: '127.0.0.1', port: new URL(url).port, allowHalfOpen: true }).on('error', () => {});
      client.write('GET /events HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n');
      await once(client, 'data');
      client.unref();
      await system.terminate();
      console.log('REPORT true');`;
    expect(await project({ 'main.js': main }).node(['main.js'])).toBe(true);
  });
});

describe('the config', () => {
  test('starts it with the system, and its URL is logged without the token', async () => {
    const { logs } = await ownSystem('corecast.inspector { enabled = on, port = 0, token = "s3cret" }');
    const { fields, message } = await logs.find(({ level }) => level === 'info');
    expect(message).toBe(`The inspector is at ${fields.url}`);
    expect(JSON.stringify(logs.items)).not.toContain('s3cret');
    expect((await get(fields.url, '/')).status).toBe(401);
    expect((await get(fields.url, '/', { headers: { authorization: 'Bearer s3cret' } })).status).toBe(200);
  });

  test('fails the start at its line if the port is taken', async () => {
    const { url } = await startInspector();
    const config = parseString(`corecast.inspector {\n enabled = on\n port = ${new URL(url).port} }`);
    const error = await rejectionOf(ActorSystem.start({ config }));
    expect(error).toMatchObject({ code: 'CONFIG', line: 3, cause: { code: 'EADDRINUSE' } });
  });

  test('left alone, has no thread load the inspector, node:http or prom-client', async () => {
    const files = {
      'hooks.js': `export function resolve(id, context, next) {
        if (/inspector|prom-client/.test(id)) throw new Error(id + ' was imported');
        return next(id, context);
      }`,
      'register.js': "import { register } from 'node:module'; register('./hooks.js', import.meta.url);",
      'spy.js': `import { Actor } from 'corecast';
        export const hasHttp = () => process.moduleLoadList.includes('NativeModule http');
        export class Spy extends Actor { static module = import.meta.url; hasHttp() { return hasHttp(); } }`,
      'main.js': `import { ActorSystem } from 'corecast';
        import { hasHttp, Spy } from './spy.js';
        const system = await ActorSystem.start();
        const found = [await system.spawn(Spy).ask.hasHttp(), hasHttp()];
        await import('node:http');
        console.log('REPORT', JSON.stringify([...found, hasHttp()]));
        await system.terminate();`,
    };
    const { node } = project(files, { tools: ['prom-client'] });
    expect(await node(['--import=./register.js', 'main.js'])).toEqual([false, false, true]);
  });
});

test.each([
  [{ prot: 0 }, /no option "prot"/],
  [{ port: '80' }, /port must be/],
  [{ port: 65_536 }, /port must be/],
  [{ host: '' }, /host must be/],
  [{ token: '' }, /token must be/],
  [{ allowedHosts: 'proxy.test' }, /allowedHosts must be/],
  [{ registry: {} }, /prom-client Registry/],
])('inspect refuses %j', async (options, message) => {
  const { system } = await ownSystem();
  await expect(inspect(system, { port: 0, ...options })).rejects.toThrow(message);
});

test('inspect refuses what is no system', async () => {
  await expect(inspect({})).rejects.toThrow(TypeError);
});
