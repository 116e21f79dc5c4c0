import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { load } from './fixtures.ts';

describe('deployment', () => {
  const deploy = (entries: string) => load(`d {}\nakka.actor.deployment { ${entries} }`);

  test('an entry holds what it sets and nothing else', () => {
    const settings = deploy(`
      /pool { router = round-robin-pool, nr-of-instances = 3, dispatcher = akka.actor.default-blocking-io-dispatcher }
      /plain { mailbox = unbounded, dispatcher = "", router = from-code }
      /gone = null`);
    expect(settings.hasDeployments).toBe(true);
    expect(settings.deployment('/user/pool')).toStrictEqual({
      dispatcher: 'default-blocking-io-dispatcher',
      router: 'round-robin',
      size: 3,
    });
    expect(settings.deployment('/user/plain')).toStrictEqual({ mailbox: 'unbounded' });
    for (const path of ['/user/gone', '/user/pool/a', '/system/pool'])
      expect(settings.deployment(path)).toBeUndefined();
  });

  test.each([
    ['lower-bound = 0, upper-bound = 8, idle = 5s, rampup-rate = 0.2', { min: 0, max: 8, idleMs: 5000 }],
    ['enabled = on, upper-bound = 8, idle = off', { max: 8, idleMs: Infinity }],
    ['enabled = off, upper-bound = 8', undefined],
    ['enabled = on, pressure-threshold = 1', undefined],
  ])('resizer { %s }', (keys, resizer) => {
    expect(deploy(`/pool.resizer { ${keys} }`).deployment('/user/pool')).toStrictEqual(resizer ? { resizer } : {});
  });

  test('a resizer with bounds in the wrong order is refused', () => {
    expect(() => deploy('/pool.resizer { lower-bound = 3, upper-bound = 2 }')).toThrow(/upper-bound.*from 3 to/);
  });

  test('entries fall back to `default`, which deploys nothing itself', () => {
    const settings = deploy('default.dispatcher = d, /a {}');
    expect(settings.deployment('/user/a')).toEqual({ dispatcher: 'd' });
    expect(settings.deployment('/user/b')).toBeUndefined();
  });

  test('a pool may have its dispatcher inline', () => {
    const settings = deploy('"/a/*".pool-dispatcher.fork-join-executor.parallelism-max = 2');
    expect(settings.dispatcher(settings.deployment('/user/a/b')!.dispatcher!).threads).toBe(2);
  });

  test('the most specific match wins, in whatever order they are written', () => {
    const ranked = ['/a/bcd', '/a/bc*', '/a/b*', '/a/*', '/a*/bcd', '/*/bcd', '/*/*', '/a/**', '/*/**', '/**'];
    const property = fc.property(fc.shuffledSubarray(ranked, { minLength: 1 }), (patterns) => {
      const size = (pattern: string) => ranked.indexOf(pattern) + 1;
      const settings = deploy(patterns.map((pattern) => `"${pattern}".nr-of-instances = ${size(pattern)}`).join());
      expect(settings.deployment('/user/a/bcd')).toEqual({ size: Math.min(...patterns.map(size)) });
    });
    fc.assert(property);
  });

  test.each([
    ['/a/*', '/user/a', false],
    ['/a/*', '/user/a/b/c', false],
    ['/a/b*', '/user/a/b', true],
    ['/a/b*', '/user/a/cb', false],
    ['/a/**', '/user/a', false],
    ['/a/**', '/user/a/b/c', true],
    ['/**', '/system/log', false],
    ['/a.b/', '/user/a.b', true],
    ['/user/a', '/user/a', true],
    ['/user/a/*', '/user/a/b', true],
    ['/user/**', '/user/a/b', true],
    ['/user/*', '/user/a/b', false],
    ['/user', '/user/user', true],
    ['/user/a', '/user/user/a', true],
    ['/user/user/a', '/user/user/a', true],
    ['/user/user/a', '/user/a', false],
    ['/users/a', '/user/a', false],
    ['/user/entities/Cart', '/user/entities/Cart', true],
    ['/entities/shop:Größe', '/user/entities/shop%3AGr%C3%B6%C3%9Fe', true],
    ['/entities/shop%3ACart', '/user/entities/shop%3ACart', true],
    ['/entities/100%', '/user/entities/100%25', true],
    ['/entities/Cart/a@b c/child', '/user/entities/Cart/a%40b%20c/child', true],
  ])('%s against %s: %s', (pattern, path, matches) => {
    expect(deploy(`"${pattern}" {}`).deployment(path) !== undefined).toBe(matches);
  });

  test('a key with /user ranks as it would without, and each of two readings goes to the closer key', () => {
    const settings = deploy(`
      "/user/a/*".nr-of-instances = 1, "/a/b*".nr-of-instances = 2
      /user/x.nr-of-instances = 3, /user/user/x.nr-of-instances = 4`);
    const paths = ['/user/a/c', '/user/a/b', '/user/x', '/user/user/x'];
    expect(paths.map((path) => settings.deployment(path)?.size)).toEqual([1, 2, 3, 4]);
  });

  test.each([
    ['/db {}, /user/db.mailbox = bounded', 'deployment."/db" is for the same actors'],
    ['/db {}, /db/.mailbox = bounded', 'the same actors'],
    ['/entities/Cart {}, "/entities/Cart/*".mailbox = bounded', 'the same actors'],
    ['"/my db" {}', '"my db" cannot name an actor'],
    ['"/worker?" {}', 'cannot name an actor'],
    ['"/a/../b" {}', 'cannot name an actor'],
    ['"/pool/$2" {}', 'a generated name'],
    ['/system/receptionist {}', "corecast's own actors"],
    ['/entities {}', 'a type of entity'],
    ['/entities/Cart/42 {}', 'never by id; write "/entities/Cart"'],
    ['"/user/entities/Cart/vip*" {}', 'never by id'],
    ['/entities/Cart.router = random', /router: \/user\/entities\/Cart is made by entity\(\)/],
    ['"/entities/*/*".max-queue = 5', 'give it a bounded mailbox'],
    ['/g.routees.paths = ["/a"]', 'a list of full paths'],
    ['/g.routees.paths = ["/user/workers/*"]', 'has a wildcard'],
    ['a {}', "an actor's path"],
    ['"/a//b" {}', "an actor's path"],
    ['"/**/a" {}', 'last segment'],
    ['"/*a" {}', 'only end a segment'],
    ['/a = d', 'expected a block'],
    ['/a.dispacher = d', 'did you mean dispatcher?'],
    ['/a.dispatcher = nowhere', 'unknown dispatcher "nowhere"'],
    ['/a.mailbox = nowhere', 'unknown mailbox "nowhere"'],
    ['/a.router = scatter-gather-pool', 'not available; expected balancing'],
    ['/a.router = balancing-group', 'not available'],
    ['/a.nr-of-instances = 0', 'a whole number'],
    ['default.router = zebra, /a {}', 'expected balancing, round-robin'],
  ])('%s is refused at once', (entry, problem) => {
    expect(() => deploy(entry)).toThrow(problem);
    expect(() => deploy(entry)).toThrow(/app\.conf:2:\d+/);
  });
});

describe('the deployment of an actor that is being created', () => {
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
