import { Server } from 'node:net';
import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { inspect } from 'corecast/inspector';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AccessPolicy } from '../../packages/inspector/dist/server/access.js';
import { TreeQueryQueue } from '../../packages/inspector/dist/server/tree-query-queue.js';
import { ownSystem, thrownBy } from '../fixtures/system.js';
import { get, startInspector } from './fixtures/inspector.js';

const PATHS = ['/', '/main.js', '/events', '/metrics', '/tree?parent=/', '/absent'];
const statusOf = async (...request) => (await get(...request)).status;

test('it is read-only', async () => {
  const { url } = await startInspector();
  for (const method of ['POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']) {
    for (const path of PATHS) {
      expect(await get(url, path, { method })).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } });
    }
  }
});

test('it serves no other file', async () => {
  const { url } = await startInspector();
  for (const path of ['/../inspector.js', '/%2e%2e/reference.conf', '/page/main.js', '//', '/%', '/constructor']) {
    expect(await statusOf(url, path), path).toBe(404);
  }
});

test('every answer forbids what comes from outside, and allows no other origin', async () => {
  const { url } = await startInspector();
  for (const path of PATHS) {
    const { headers } = await get(url, path, { method: 'HEAD', headers: { origin: 'http://other.test' } });
    expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
    expect(headers['x-content-type-options']).toBe('nosniff');
    expect(headers).not.toHaveProperty('access-control-allow-origin');
  }
});

describe('the Host header', () => {
  test('must be loopback, or a name that is allowed', async () => {
    const { url } = await startInspector('corecast.inspector.allowed-hosts = [Proxy.test]');
    for (const host of ['localhost', 'LOCALHOST:1', '127.0.0.1:9', '[::1]:8558', 'proxy.test:443']) {
      expect(await statusOf(url, '/', { headers: { host } }), host).toBe(200);
    }
    const others = ['other.test', 'localhost.other.test', '127.0.0.1.other.test', 'a@localhost', 'a.proxy.test'];
    for (const host of [...others, '192.0.2.1', '0.0.0.0']) {
      for (const path of PATHS) expect(await statusOf(url, path, { headers: { host } }), host).toBe(403);
    }
  });

  test('may be any address, but no other name, if the inspector listens beyond loopback', () => {
    const access = new AccessPolicy({ host: '0.0.0.0', allowedHosts: [], token: 't' });
    const check = (host) => access.check({ method: 'GET', headers: { host, authorization: 'Bearer t' } });
    for (const host of ['192.0.2.1:8558', '[2001:db8::1]:8558']) expect(() => check(host)).not.toThrow();
    for (const host of ['other.test', undefined]) expect(thrownBy(() => check(host)).status).toBe(403);
  });
});

test("another site's page is refused, but its link is followed", async () => {
  const { url } = await startInspector();
  const from = (site, dest) => ({ headers: { 'sec-fetch-site': site, 'sec-fetch-dest': dest } });
  expect(await statusOf(url, '/tree?search=a', from('cross-site', 'image'))).toBe(403);
  expect(await statusOf(url, '/tree?search=a', from('same-site', 'empty'))).toBe(403);
  expect(await statusOf(url, '/tree?search=a', from('same-origin', 'empty'))).toBe(200);
  expect(await statusOf(url, '/', from('cross-site', 'document'))).toBe(200);
});

describe('the token', () => {
  const basic = (pair) => `Basic ${Buffer.from(pair).toString('base64')}`;

  test('is needed for everything', async () => {
    const { url } = await startInspector('', { token: 'a:b' });
    for (const authorization of ['', 'Bearer', 'Bearer a:', 'Bearer a:bc', 'a:b', basic('a:b'), basic('')]) {
      for (const path of PATHS) expect(await statusOf(url, path, { headers: { authorization } })).toBe(401);
    }
    expect((await get(url, '/')).headers['www-authenticate']).toMatch(/^Basic /);
    for (const authorization of ['Bearer a:b', 'bearer a:b', basic(':a:b'), basic('anyone:a:b')]) {
      expect(await statusOf(url, '/metrics', { headers: { authorization } })).toBe(200);
    }
  });

  test.each(['0.0.0.0', '::', '0', '192.0.2.1', 'localhost.test'])('is needed to start on %s', async (host) => {
    // Should the guard fail, nothing is bound all the same.
    const listen = vi.spyOn(Server.prototype, 'listen').mockImplementation(() => expect.unreachable());
    onTestFinished(() => listen.mockRestore());
    const { system } = await ownSystem();
    await expect(inspect(system, { host, port: 0 })).rejects.toThrow(`needs a token to listen on ${host}`);
    const config = parseString(`corecast.inspector { enabled = on\nhost = "${host}" }`);
    await expect(ActorSystem.start({ config })).rejects.toThrow(/:2:\d+: corecast.inspector.host: .*needs a token/);
  });
});

describe('queries of the tree', () => {
  test('are checked', async () => {
    const { url } = await startInspector();
    const subjects = ['', 'search=', 'parent=user', 'parent=/&search=a', `search=${'a'.repeat(3000)}`];
    const extras = ['limit=0', 'limit=201', 'limit=1.5', 'limit=', 'after=-1', 'after=1e3', 'after=x', 'depth=2'];
    for (const query of [...subjects, ...extras.map((extra) => `parent=/&${extra}`)]) {
      expect(await statusOf(url, `/tree?${query}`), query).toBe(400);
    }
  });

  test('run one at a time, identical ones together, and no more than 16 wait', async () => {
    let [running, most, asked] = [0, 0, 0];
    const queue = new TreeQueryQueue(async ({ search }) => {
      asked++;
      most = Math.max(most, ++running);
      await new Promise(setImmediate);
      running--;
      return search === '0' ? Promise.reject(new Error('no')) : search;
    });
    const ask = (search) => queue.query(new URLSearchParams({ search })).catch(({ message }) => message);
    const texts = Array.from({ length: 64 }, (_, index) => String(index % 16));
    const answers = texts.map(ask);
    expect(thrownBy(() => ask('one more')).status).toBe(429);
    expect(await Promise.all(answers)).toEqual(texts.map((text) => (text === '0' ? 'no' : text)));
    expect({ most, asked }).toEqual({ most: 1, asked: 16 });
    expect(await ask('one more')).toBe('one more');
  });
});
