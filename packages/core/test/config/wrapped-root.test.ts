import { loadSettings, settingsFromData } from '@corecast/core/config';
import { describe, expect, test } from 'vitest';
import { load, parse } from './fixtures.ts';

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
