import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettings, settingsFromData } from '@corecast/core/config';
import { parseString } from '@corecast/hocon';
import { describe, expect, onTestFinished, test } from 'vitest';

const parse = (text: string) => parseString(text, { name: 'app.conf' });
const load = (text: string) => loadSettings(parse(text), { cores: 8 });

function loadFile(text: string) {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-settings-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'app.conf'), text);
  return loadSettings(join(directory, 'app.conf'), { cores: 8 });
}

describe.each(['akka', 'pekko'])('a built-in id under %s', (root) => {
  test.each([
    ['actor.mailbox.unbounded-queue-based', Infinity, false],
    ['actor.mailbox.unbounded-deque-based', Infinity, false],
    ['actor.mailbox.unbounded-control-aware-queue-based', Infinity, true],
    ['actor.mailbox.bounded-queue-based', 1000, false],
    ['actor.mailbox.bounded-deque-based', 1000, false],
    ['actor.mailbox.bounded-control-aware-queue-based', 1000, true],
    ['actor.typed.default-mailbox', Infinity, false],
  ])('%s is a mailbox', (path, capacity, prioritized) => {
    const settings = load(`${root}.actor.deployment./a.mailbox = ${root}.${path}`);
    expect(settings.mailbox(settings.deployment('/user/a')!.mailbox!)).toMatchObject({ capacity, prioritized });
  });

  test.each<[string, object]>([
    ['actor.internal-dispatcher', { id: 'akka.actor.internal-dispatcher', threads: 8 }],
    ['io.pinned-dispatcher', { type: 'PinnedDispatcher' }],
    ['stream.default-blocking-io-dispatcher', { id: 'default-blocking-io-dispatcher' }],
    ['stream.materializer.blocking-io-dispatcher', { id: 'default-blocking-io-dispatcher' }],
    ['stream.materializer.dispatcher', { id: 'default-dispatcher' }],
    ['persistence.dispatchers.default-plugin-dispatcher', { type: 'PinnedDispatcher' }],
    ['test.calling-thread-dispatcher', { type: 'CallingThreadDispatcher' }],
  ])('%s is a dispatcher', (path, expected) => {
    expect(load('').dispatcher(`${root}.${path}`)).toMatchObject(expected);
  });

  test('takes what the file leaves out from Akka, on every thread', () => {
    const here = load(`${root} {
      io.pinned-dispatcher.throughput = 2, actor.mailbox.bounded-queue-based.mailbox-capacity = 5 }`);
    const there = settingsFromData(structuredClone(here.toData()));
    const dispatchers = ['io.pinned-dispatcher', 'actor.internal-dispatcher'].map((path) =>
      here.dispatcher(`${root}.${path}`),
    );
    expect(dispatchers[0]).toMatchObject({ type: 'PinnedDispatcher', throughput: 2 });
    expect(dispatchers.map(({ index }) => there.dispatcherAt(index))).toEqual(dispatchers);
    expect(there.mailbox(`${root}.actor.mailbox.bounded-queue-based`).capacity).toBe(5);
  });

  test('may be copied by a substitution', () => {
    const settings = loadFile(`
      small = \${${root}.actor.mailbox.bounded-queue-based} { mailbox-capacity = 5 }
      own = \${${root}.io.pinned-dispatcher}`);
    expect([settings.mailbox('small').capacity, settings.dispatcher('own').type]).toEqual([5, 'PinnedDispatcher']);
  });
});

test('the id bounded is bounded, with or without a block', () => {
  const capacities = ['', 'bounded.mailbox-capacity = 5'].map((text) => load(text).mailbox('bounded').capacity);
  expect(capacities).toEqual([1000, 5]);
});

test.each(['akka.io', 'stream', 'akka.actor.mailbox'])('the section %s around a built-in block is no id', (id) => {
  expect(() => load('').dispatcher(id)).toThrow('unknown dispatcher');
});

describe("a dispatcher's mailbox-requirement", () => {
  const BOUNDED = '"akka.dispatch.BoundedMessageQueueSemantics"';
  const small = 'small { mailbox-type = bounded, mailbox-capacity = 5 }';

  test.each([
    [BOUNDED, `requirements { ${BOUNDED} = small }`],
    [BOUNDED, 'bounded-queue-based.mailbox-capacity = 5'],
    ['"com.acme.Semantics"', 'requirements { "com.acme.Semantics" = small }'],
  ])('%s follows %s', (requirement, section) => {
    const settings = load(`${small}, d.mailbox-requirement = ${requirement}, akka.actor.mailbox { ${section} }`);
    expect(settings.dispatcher('d').mailbox.capacity).toBe(5);
  });

  test('is refused if it is mapped to no mailbox', () => {
    const settings = load(`d.mailbox-requirement = ${BOUNDED}\nakka.actor.mailbox.requirements.${BOUNDED} = nowhere`);
    expect(() => settings.dispatcher('d')).toThrow(/app\.conf:2:.*found "nowhere"/);
  });
});

describe('a wrapped root', () => {
  const deploy = (root: string, size: number) => `${root}.actor.deployment./p.nr-of-instances = ${size}`;
  const [SHOP, BANK] = [deploy('shop.akka', 5), deploy('bank.akka', 7)];

  test.each([
    ['the only one', SHOP, 5],
    ["Pekko's, two levels down", deploy('app.shop.pekko', 5), 5],
    ["an old Play file's", deploy('play.akka', 5), 5],
    ['one beside a corecast block', `corecast.ask-timeout = 1s\n${SHOP}`, 5],
    ["one beside the JVM's keys", `akka.loggers = [], kamon.akka.filters = []\n${SHOP}`, 5],
    ['the one that config-root names', `${SHOP}\n${BANK}\ncorecast.config-root = bank`, 7],
    ['the one that config-root names in full', `${SHOP}\n${BANK}\ncorecast.config-root = bank.akka`, 7],
    ['one that is chosen over the top', `${deploy('akka', 3)}\n${SHOP}\ncorecast.config-root = shop`, 5],
    ['the one that Play is told of', `${deploy('my-akka', 5)}\n${BANK}\nplay.akka.config = my-akka`, 5],
    ['the one that a substitution copies', `${SHOP}\n${BANK}\nakka = \${bank.akka}`, 7],
    [
      'none, if the top has deployments and it has none',
      `${deploy('akka', 3)}\nshop.akka.actor.default-dispatcher.throughput = 1`,
      3,
    ],
    ["none, if it is the one of Play's development server", deploy('play.akka.dev-mode.akka', 5), undefined],
    ['none, if config-root says so', `${SHOP}\ncorecast.config-root = ""`, undefined],
  ])('is %s', (_, text, size) => {
    expect(load(text).deployment('/user/p')?.size).toBe(size);
  });

  test('brings the blocks beside it, lies over the top, and reaches other threads', () => {
    const here = load(`
      shared.throughput = 3, db.throughput = 1, corecast.config-root = shop
      shop { db.throughput = 2, greeting = hello, akka.actor.deployment { /a.dispatcher = db, /b.dispatcher = shared } }`);
    const settings = settingsFromData(structuredClone(here.toData()));
    const throughputOf = (path: string) => settings.dispatcher(settings.deployment(path)!.dispatcher!).throughput;
    expect(['/user/a', '/user/b'].map(throughputOf)).toEqual([2, 3]);
    expect(['greeting', 'shop.greeting'].map((key) => settings.config.getString(key))).toEqual(['hello', 'hello']);
  });

  test('may be chosen by the program, as in Akka', () => {
    const whole = parse(`akka.loglevel = DEBUG\n${SHOP}\nbank.akka.loglevel = ERROR`);
    const [shop, bank] = [whole.getConfig('shop'), whole.getConfig('bank')];
    const sizes = [shop, shop.withFallback(whole), bank.withFallback(whole)].map(
      (config) => loadSettings(config).deployment('/user/p')?.size,
    );
    expect(sizes).toEqual([5, 5, undefined]);
  });

  test('may hold dispatchers alone', () => {
    expect(load('shop.db.throughput = 2, corecast.config-root = shop').dispatcher('db').throughput).toBe(2);
  });

  test('that is a profile changes none of the values at the top', () => {
    const { config, logLevel } = load('db.url = live, test { db.url = fake, akka.loglevel = OFF }');
    expect([config.getString('db.url'), logLevel]).toEqual(['live', load('').logLevel]);
  });

  test.each(['', 'akka.loglevel = INFO'])("is not an application's own block of that name, beside %j", (top) => {
    expect(load(`${top}\nshop.akka { name = shop, ask-timeout = 1s }`).askTimeoutMs).toBe(load('').askTimeoutMs);
  });

  test('that sets only logging leaves the top alone', () => {
    expect(load('akka.loglevel = DEBUG, quiet.akka.loglevel = OFF').logLevel).toBe('debug');
  });

  test.each([
    [`\n${SHOP}\n${BANK}`, /2:1: shop\.akka: .*add corecast\.config-root = "shop"/],
    [`${deploy('akka', 3)}\n${SHOP}`, /2:1: shop\.akka: cannot tell/],
    [`db.url = live\n${SHOP}\nshop.db.url = other`, /shop\.akka: cannot tell/],
    [
      'akka.loglevel = INFO, corecast.cores = 2\nshop.akka.actor.default-dispatcher.throughput = 1',
      /2:1: shop\.akka: cannot tell/,
    ],
    [`akka.loglevel = INFO\n${SHOP}`, /2:1: shop\.akka: cannot tell/],
    [`akka.actor.default-dispatcher.throughput = 1\n${SHOP}`, /2:1: shop\.akka: cannot tell/],
    [`\n${deploy('corcast', 5)}`, /2:1: corcast: cannot tell/],
    [`${SHOP}\ncorecast.config-root = shpo`, /2:1: corecast\.config-root: there is no block "shpo"/],
    ['db.url = x\ncorecast.config-root = db', /2:1: corecast\.config-root: expected the path of a block that holds/],
    ['\nshop.akka.actor.deployment./p.dispatcher = nowhere', /app\.conf:2:1: .*unknown dispatcher/],
  ])('%j is refused', (text, message) => {
    expect(() => load(text)).toThrow(message);
  });
});

describe('a deployment', () => {
  const deployed = (entries: string, maker: 'spawn' | 'pool') =>
    load(`db.throughput = 1, akka.actor.deployment { ${entries} }`).deploymentFor(maker, '/user/a');

  test('may be written both with /user and without, if the two agree', () => {
    expect(deployed('/a.dispatcher = db, /user/a.dispatcher = db', 'spawn')).toEqual({ dispatcher: 'db' });
  });

  test('may say that a plain actor is one instance', () => {
    expect(deployed('/a { dispatcher = db, nr-of-instances = 1 }', 'spawn')).toMatchObject({ dispatcher: 'db' });
  });

  test('leaves routees on the dispatcher of their pool with ".."', () => {
    expect(deployed('/a.dispatcher = db, "/a/*".dispatcher = ".."', 'pool')).toEqual({ dispatcher: 'db' });
    expect(deployed('"/a/*".dispatcher = ".."', 'pool')).toEqual({});
  });
});

test.each(['actor.deployment', 'akka.deployment', 'akka.actor', 'pekko', 'akka.akka.actor.deployment'])(
  'a deployment in %s is refused',
  (place) => {
    expect(() => load(`${place} {\n/db.dispatcher = main }`)).toThrow(/app\.conf:2:1: .*move it to \w+\.actor\.deploy/);
  },
);

test.each([
  ['corcast.ask-timeout = 1s', 'did you mean corecast?'],
  ['CoreCast.persistence.journal = postgres', 'did you mean corecast?'],
  ['peko.loglevel = DEBUG', 'did you mean pekko?'],
  ['"corecast.ask-timeout": "1s"', 'write corecast.ask-timeout without them'],
  ['akka."actor.deployment" { /db.dispatcher = main }', 'write actor.deployment without them'],
  ['akka.actor."default-dispatcher.throughput" = 1', 'in quotes this is one key'],
])('%s, which nothing would read, is refused', (line, problem) => {
  expect(() => load(`\n${line}`)).toThrow(problem);
  expect(() => load(`\n${line}`)).toThrow('app.conf:2:1');
});

test.each(['forecast.url = x', 'akka2.loglevel = DEBUG', '"akka.http.port" = 1', 'deployment."/api".port = 1'])(
  "%s is the application's own",
  (line) => expect(load(line).config.toJSON()).toMatchObject(parse(line).toJSON()),
);
