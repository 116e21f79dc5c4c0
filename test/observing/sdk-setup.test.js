/** How a program's threads get an OpenTelemetry SDK, and what happens without one. */
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { project } from '../fixtures/project.js';

const PACKAGES = fileURLToPath(new URL('../../node_modules/@opentelemetry', import.meta.url));

const RELAY = `import { Actor } from 'corecast';
  export class Relay extends Actor {
    static module = import.meta.url;
    async pass([next, ...rest]) {
      await undefined;
      return next === undefined ? 'end' : next.ask.pass(rest);
    }
  }`;

/** Sends from the main thread through a worker and back. */
const MAIN = `import { ActorSystem } from 'corecast';
  import { Relay } from './relay.js';
  const logs = [];
  const note = (_, message) => logs.push(message);
  async function run() {
    const system = await ActorSystem.start({ config: 'conf/app.conf', logger: { debug: note, info: note, warn: note, error: note } });
    const spawn = (name, dispatcher) => system.spawn(Relay, { name, dispatcher });
    return spawn('a', 'main').ask.pass([spawn('b'), spawn('c', 'main')]).finally(() => system.terminate());
  }
  console.log('REPORT', JSON.stringify({ outcome: await run().catch((error) => error.message), logs }));`;

function sdk(processor, { registers = 'true', flush = '() => provider.forceFlush()' } = {}) {
  return `import { appendFileSync } from 'node:fs';
    import { isMainThread } from 'node:worker_threads';
    import { ${processor}, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
    const line = (span) => JSON.stringify({
      actor: span.attributes['messaging.destination.name'], ...span.spanContext(), parent: span.parentSpanContext?.spanId,
    }) + '\\n';
    const exporter = {
      export(spans, done) { appendFileSync('spans', spans.map(line).join('')); done({ code: 0 }); },
      async shutdown() {},
    };
    const provider = new NodeTracerProvider({ spanProcessors: [new ${processor}(exporter, { scheduledDelayMillis: 1e6 })] });
    if (${registers}) provider.register();
    export const flush = ${flush};`;
}

async function run(config, setup, nodeOptions = []) {
  const { directory, node } = project({
    'relay.js': RELAY,
    'main.js': MAIN,
    'sdk.js': setup ?? '',
    'conf/app.conf': `corecast { context-propagation = on, ${config} }`,
    spans: '',
  });
  if (setup !== undefined) symlinkSync(PACKAGES, join(directory, 'node_modules/@opentelemetry'), 'junction');
  const report = await node([...nodeOptions, 'main.js']);
  const lines = readFileSync(join(directory, 'spans'), 'utf8').split('\n').filter(Boolean);
  return { ...report, spans: lines.map((line) => JSON.parse(line)).sort((a, b) => a.actor.localeCompare(b.actor)) };
}

function expectChain({ outcome, logs, spans }, actors) {
  expect([outcome, logs]).toEqual(['end', []]);
  expect(spans.map(({ actor, traceId, parent }) => ({ actor, traceId, parent }))).toEqual(
    actors.map((name, index) => ({
      actor: `/user/${name}`,
      traceId: spans[0].traceId,
      parent: spans[index - 1]?.spanId,
    })),
  );
}

test('tracing.setup is found from its config file, and each thread flushes at its end', async () => {
  expectChain(await run('tracing.setup = "../sdk.js"', sdk('BatchSpanProcessor')), ['a', 'b', 'c']);
});

test('an SDK that `node --import` registers serves every thread', async () => {
  expectChain(await run('', sdk('SimpleSpanProcessor'), ['--import', './sdk.js']), ['a', 'b', 'c']);
});

test('a trace passes through a thread without an SDK', async () => {
  const setup = sdk('BatchSpanProcessor', { registers: 'isMainThread' });
  expectChain(await run('tracing.setup = "../sdk.js"', setup), ['a', 'c']);
});

test('a flush that fails is logged for each thread', async () => {
  const setup = sdk('BatchSpanProcessor', { flush: "async () => { throw new Error('no collector'); }" });
  const { outcome, logs } = await run('tracing.setup = "../sdk.js"', setup);
  expect([outcome, ...logs]).toEqual([
    'end',
    ...Array(2).fill('The flush of corecast.tracing.setup threw: no collector'),
  ]);
});

test('a setup that throws only on a worker is named as the cause', async () => {
  const setup = "import { isMainThread } from 'node:worker_threads'; if (!isMainThread) throw new Error('main only');";
  const { logs } = await run('tracing.setup = "../sdk.js"', setup);
  expect(logs[0]).toMatch(/could not start.*corecast.tracing.setup: cannot load the module: main only/s);
});

test('the API without an SDK changes nothing', async () => {
  expectChain(await run('', ''), []);
});

test('without the API, context-propagation works on its own', async () => {
  expect((await run('hop-limit = 2')).outcome).toContain('pass() from /user/b to /user/c is dropped');
});

test.each(['enabled = on', 'setup = "../sdk.js"'])('without the API, tracing.%s says what to install', async (key) => {
  expect((await run(`tracing.${key}`)).outcome).toMatch(/app.conf:1.*`npm install @opentelemetry\/api`/s);
});
