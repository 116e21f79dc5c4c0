import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createApp } from '../../packages/examples/dist/http/app.js';
import { Collector, inbox, listen, ownSystem } from '../fixtures/system.js';
import { BlockingJob } from './fixtures/blocking-job.js';
import { runServer } from './fixtures/run-example.js';

function open(url, path, { headers, ...options } = {}) {
  const post = path === '/primes' && { method: 'POST', headers: { 'content-type': 'application/json', ...headers } };
  return request(new URL(path, url), { agent: false, ...post, ...options });
}

async function answerTo(sent, read = json) {
  const [response] = await once(sent, 'response');
  return { status: response.statusCode, headers: response.headers, body: await read(response) };
}

const count = (url, below, options) => answerTo(open(url, '/primes', options).end(JSON.stringify({ below })));
const health = (url) => answerTo(open(url, '/health').end(), text);

describe('the program', () => {
  test('counts primes, and refuses a job that is too large or ill-formed', async () => {
    const { url } = await runServer('http/main.js');
    const answers = await Promise.all([0, 3, 100, 100_000].map((below) => count(url, below)));
    expect(answers.map(({ body }) => body.primes)).toEqual([0, 1, 25, 9592]);
    for (const below of [1e9, 'many', undefined]) expect((await count(url, below)).status).toBe(400);
  });

  test('on SIGTERM answers the request in progress, closes its connection and ends', async () => {
    const { url, child, printed, ended } = await runServer('http/main.js');
    const agent = new Agent({ keepAlive: true });
    onTestFinished(() => agent.destroy());
    const idle = open(url, '/health', { agent }).end();
    const inProgress = open(url, '/primes', { agent, headers: { expect: '100-continue' } });
    await Promise.all([answerTo(idle, text), once(inProgress, 'continue')]);

    // The server closes idle connections as it stops listening.
    const unbound = once(idle.socket, 'close');
    child.kill('SIGTERM');
    await Promise.all([printed('Draining'), unbound]);
    const answer = await answerTo(inProgress.end('{ "below": 100 }'));
    expect(answer).toMatchObject({ status: 200, body: { primes: 25 }, headers: { connection: 'close' } });
    expect(await ended).toEqual({ code: 0, stderr: '' });
  });
});

describe('the routes, while the pool is full', () => {
  /** Request 1 is running, and request 2 takes the only place in the queue. */
  async function fullServer() {
    const { system } = await ownSystem();
    const pool = system.pool(BlockingJob, { size: 1, maxQueue: 1 });
    const [gate, begun, asked] = [new Int32Array(new SharedArrayBuffer(4)), inbox(system), new Collector()];
    const release = () => {
      Atomics.store(gate, 0, 1);
      Atomics.notify(gate, 0);
    };
    const app = createApp((below, signal) => {
      asked.add(below);
      // Shared memory would bind a message to a routee, and only the first has to wait at the gate.
      return pool.with({ signal }).ask.count(below, below === 1 ? gate : undefined, begun.ref);
    });
    onTestFinished(() => app.close());
    onTestFinished(release);
    const url = await app.listen({ host: '127.0.0.1', port: 0 });

    const first = count(url, 1);
    await begun.first(1);
    const client = new AbortController();
    const second = count(url, 2, { signal: client.signal }).catch((error) => error);
    await asked.first(2);
    return { system, url, first, second, client, asked, begun, release };
  }

  test('answer 503 to one more, and the cheap route as usual', async () => {
    const { url, first, second, release } = await fullServer();
    expect(await count(url, 3)).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
    expect(await health(url)).toMatchObject({ status: 200, body: 'ok' });
    release();
    expect([(await first).body, (await second).body]).toEqual([{ primes: 1 }, { primes: 2 }]);
  });

  test('drop the request of a client that has left, and give its place to another', async () => {
    const { system, url, first, client, asked, begun, release } = await fullServer();
    const deadLetters = listen(system, 'deadLetter');
    client.abort();
    expect(await deadLetters.find()).toMatchObject({ method: 'count', reason: 'asker-gave-up' });
    const third = count(url, 3);
    await asked.first(3);
    release();
    expect([(await first).status, (await third).status]).toEqual([200, 200]);
    expect(await begun.first(2)).toEqual([1, 3]);
  });
});
