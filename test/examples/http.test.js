import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { json, text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { answerTo, runService } from './fixtures/http-service.js';

/** A job of this size ends only when it is cancelled. */
const ENDLESS = 1e15;
const ONE_CORE = 'corecast.cores = 1';
const WARN = 40;

const withId = (id) => ({ headers: { 'x-request-id': id } });
const ndjson = async (response) => (await text(response)).trimEnd().split('\n').map(JSON.parse);
const stream = ({ post }, job, options, read = ndjson) =>
  answerTo(post('/primes/progress', options).end(JSON.stringify(job)), read);
const health = ({ get }) => answerTo(get('/health').end(), text);

function keepAliveAgent() {
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  return agent;
}

/** Ends the service, so that its log is complete. */
async function finalLog({ child, ended, records }) {
  child.kill('SIGTERM');
  expect(await ended).toEqual({ code: 0, stderr: '' });
  return records();
}

test('counts primes, and refuses a job that is too large or ill-formed', async () => {
  const service = await runService();
  const answers = await Promise.all([0, 3, 100, 100_000].map((below) => service.count({ below })));
  expect(answers.map(({ body }) => body.primes)).toEqual([0, 1, 25, 9592]);
  const sizes = [1e9, -1, 1.5, 'many', '../100', undefined].map((below) => ({ below }));
  for (const job of [...sizes, { below: 100, priority: 'constructor' }]) {
    expect([(await service.count(job)).status, (await stream(service, job)).status]).toEqual([400, 400]);
  }
});

test('streams progress, and then the answer', async () => {
  const { headers, body } = await stream(await runService(), { below: 250_000 });
  expect(headers['content-type']).toBe('application/x-ndjson');
  expect(body).toEqual([{ checked: 100_000, found: 9592 }, { checked: 200_000, found: 17_984 }, { primes: 22_044 }]);
});

describe('while its only routee computes', () => {
  /** Resolves at the first progress of an endless job, which runs until `leave` is called. */
  async function busyService(maxQueue) {
    const service = await runService(`
      ${ONE_CORE}
      service.max-below = ${ENDLESS}
      corecast.actor.deployment { /primes { max-queue = ${maxQueue} } }
    `);
    const running = service.post('/primes/progress').end(JSON.stringify({ below: ENDLESS }));
    const [response] = await once(running, 'response');
    const [line] = await once(createInterface({ input: response }), 'line');
    expect(JSON.parse(line)).toEqual({ checked: 100_000, found: 9592 });

    /** Resolves once the job is in the queue. */
    async function enqueue(job, options) {
      const answer = service.count(job, options).catch((error) => error);
      await service.logged('Counting', { below: job.below });
      return { answer };
    }
    return { ...service, enqueue, leave: () => response.destroy() };
  }

  const counted = (log) => log.filter(({ msg }) => msg === 'Counted').map(({ below }) => below);

  test('answers 503 when the queue is full, and the cheap route as usual', async () => {
    const service = await busyService(1);
    const waiting = await service.enqueue({ below: 10 });
    const refusal = { status: 503, headers: { 'retry-after': '1' }, body: { error: 'Too busy' } };
    expect(await service.count({ below: 20 })).toMatchObject(refusal);
    expect(await stream(service, { below: 20 }, {}, json)).toMatchObject(refusal);
    expect(await health(service)).toMatchObject({ status: 200, body: 'ok' });
    service.leave();
    expect((await waiting.answer).body).toEqual({ primes: 4 });
  });

  test('runs an urgent job before the bulk ones that came earlier', async () => {
    const service = await busyService(3);
    const jobs = [{ below: 10 }, { below: 20, priority: 'bulk' }, { below: 30, priority: 'urgent' }];
    const answers = [];
    for (const job of jobs) answers.push((await service.enqueue(job)).answer);
    service.leave();
    await Promise.all(answers);
    expect(counted(await finalLog(service))).toEqual([30, 10, 20]);
  });

  test('stops the running job when its client leaves, and logs no failure', async () => {
    const service = await busyService(1);
    service.leave();
    expect((await service.count({ below: 100 })).body).toEqual({ primes: 25 });
    expect((await finalLog(service)).filter(({ level }) => level >= WARN)).toEqual([]);
  });

  test('drops the waiting job of a client that has left, and gives its place to another', async () => {
    const service = await busyService(1);
    const client = new AbortController();
    await service.enqueue({ below: 10 }, { signal: client.signal, ...withId('gone') });
    client.abort();
    await service.logged('The client left', { reqId: 'gone' });
    const next = await service.enqueue({ below: 20 });
    service.leave();
    expect((await next.answer).status).toBe(200);
    expect(counted(await finalLog(service))).toEqual([20]);
  });
});

describe('the log', () => {
  test("has each request's own id, also in the lines from other threads", async () => {
    const service = await runService();
    const sizes = [10, 20, 30, 40, 50, 60];
    await Promise.all(sizes.map((below) => service.count({ below }, withId(`job-${below}`))));
    for (const below of sizes) {
      for (const message of ['Counting', 'Counted', 'Stored']) {
        expect(await service.logged(message, { below })).toMatchObject({ reqId: `job-${below}` });
      }
    }
    expect((await finalLog(service)).find(({ msg }) => msg === 'Draining')).not.toHaveProperty('reqId');
    expect(service.lines.items.filter((line) => /"reqId".*"reqId"/.test(line))).toEqual([]);
  });

  test('has a new id in place of one that is missing, long or not plain, and the client is told it', async () => {
    const service = await runService();
    for (const [below, id] of [undefined, '', 'x'.repeat(65), 'a "b"\tc'].entries()) {
      const { headers } = await service.count({ below }, id === undefined ? {} : withId(id));
      expect(headers['x-request-id']).toMatch(/^[\da-f-]{36}$/);
      expect((await service.logged('Counted', { below })).reqId).toBe(headers['x-request-id']);
    }
  });
});

describe('the stored results', () => {
  test('answer a job that has been done before', async () => {
    const service = await runService();
    await service.count({ below: 100 });
    expect(readFileSync(service.fileOf(100), 'utf8')).toBe('25');
    writeFileSync(service.fileOf(100), '7');
    expect((await service.count({ below: 100 })).body).toEqual({ primes: 7 });
  });

  test.each([
    [4, ''],
    [6, 'disk-dispatcher.thread-pool-executor.fixed-pool-size = 6'],
  ])('are read on the %i threads that the config gives, and block no others', async (threads, override) => {
    const service = await runService(`${ONE_CORE}\n${override}`);
    const releases = [];
    for (let below = 1; below < threads; below++) releases.push(await service.blockRead(below));
    expect((await service.count({ below: 100 })).body).toEqual({ primes: 25 });
    releases.push(await service.blockRead(threads));
    expect(await health(service)).toMatchObject({ status: 200, body: 'ok' });
    for (const release of releases) expect((await release(7)).body).toEqual({ primes: 7 });
  });

  test('fail only the request whose file cannot be read, and tell the reason only to the log', async () => {
    const service = await runService();
    mkdirSync(service.fileOf(10), { recursive: true });
    const { status, body } = await service.count({ below: 10 }, withId('unlucky'));
    expect([status, body]).toEqual([500, { error: 'Internal error' }]);
    expect((await service.count({ below: 100 })).body).toEqual({ primes: 25 });
    const failures = (await finalLog(service)).filter(({ level }) => level >= WARN);
    expect(failures).toMatchObject([{ reqId: 'unlucky', err: { code: 'EISDIR' } }]);
  });

  test('cut off a stream whose answer cannot be stored', async () => {
    const service = await runService();
    symlinkSync('missing/directory', dirname(service.fileOf(0)));
    await expect(stream(service, { below: 150_000 }, withId('unlucky'))).rejects.toMatchObject({ code: 'ECONNRESET' });
    const failures = (await finalLog(service)).filter(({ level }) => level >= WARN);
    expect(failures).toMatchObject([{ reqId: 'unlucky', err: { message: expect.stringContaining('mkdir') } }]);
  });
});

describe('on SIGTERM', () => {
  test('answers the request in progress, closes its connection and ends', async () => {
    const { child, get, post, logged, ended } = await runService();
    const agent = keepAliveAgent();
    const idle = get('/health', { agent }).end();
    const inProgress = post('/primes', { agent, headers: { expect: '100-continue' } });
    await Promise.all([answerTo(idle, text), once(inProgress, 'continue')]);

    // The server closes idle connections as it stops listening.
    const unbound = once(idle.socket, 'close');
    child.kill('SIGTERM');
    await Promise.all([logged('Draining'), unbound]);
    const answer = await answerTo(inProgress.end('{ "below": 100 }'));
    expect(answer).toMatchObject({ status: 200, body: { primes: 25 }, headers: { connection: 'close' } });
    expect(await ended).toEqual({ code: 0, stderr: '' });
  });

  test('finishes a stream that began earlier, closes its connection and ends', async () => {
    const service = await runService();
    const release = await service.blockRead(100, () => stream(service, { below: 100 }, { agent: keepAliveAgent() }));
    service.child.kill('SIGTERM');
    await service.logged('Draining');
    expect(await release(25)).toMatchObject({ body: [{ primes: 25 }], headers: { connection: 'close' } });
    expect(await service.ended).toEqual({ code: 0, stderr: '' });
  });
});
