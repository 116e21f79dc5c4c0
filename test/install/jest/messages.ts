import { readFileSync } from 'node:fs';
import { type ActorSystem, actorAt, transfer } from 'corecast';
import { Declined, Echo, Money } from './actors';

/** What must hold on simulated and on real threads alike. */
export function testMessages(system: () => ActorSystem): void {
  test.each<[string, unknown]>([
    ['plain data', { list: [1, { a: null }], text: 'x' }],
    ['a long array', Array.from({ length: 500 }, (_, n) => ({ n }))],
    ['collections', new Map([['a', new Set([new Date(5), /x/g])]])],
    ['a URL', new URL('file:///a')],
    ['binary data', [Buffer.from('ab'), Uint8Array.of(1), Float64Array.of(1.5), new ArrayBuffer(4)]],
    ['large binary data', [Buffer.alloc(40_000), new Float64Array(5000), new ArrayBuffer(40_000)]],
    ['an error', new TypeError('odd', { cause: { code: 7 } })],
    ['an instance', new Money(5)],
  ])('%s comes back strictly equal', async (_, value) => {
    expect(await system().spawn(Echo).ask.echo(value)).toStrictEqual(value);
  });

  test('a date from the present clock comes back strictly equal', async () => {
    const now = new Date();
    expect(await system().spawn(Echo).ask.echo(now)).toStrictEqual(now);
  });

  test('memory can be shared and moved', async () => {
    const echo = system().spawn(Echo);
    const shared = (await echo.ask.echo(new Int32Array(new SharedArrayBuffer(4)))) as Int32Array;
    expect(shared).toBeInstanceOf(Int32Array);
    const bytes = Uint8Array.of(1, 2);
    expect(await echo.ask.echo(transfer(bytes, [bytes.buffer]))).toStrictEqual(Uint8Array.of(1, 2));
    expect(bytes).toHaveLength(0);
  });

  test("what Node has made outside the sandbox comes back as the test's own", async () => {
    const echo = system().spawn(Echo);
    expect(await echo.ask.echo(structuredClone({ a: [new Map()] }))).toStrictEqual({ a: [new Map()] });
    const error = await (async () => readFileSync('/no/such/file'))().catch((error) => error);
    expect(await echo.ask.echo(error)).toBeInstanceOf(Error);
  });

  test('errors keep their class', async () => {
    const { ask } = system().spawn(Echo);
    await expect(ask.decline()).rejects.toThrow(Declined);
    await expect(ask.fail()).rejects.toThrow(RangeError);
  });

  test('an ask is a promise, and a promise is refused as an argument', async () => {
    const { ask } = system().spawn(Echo);
    const reply = ask.echo(1);
    expect(reply).toBeInstanceOf(Promise);
    await expect(async () => ask.echo(reply as unknown)).rejects.toThrow('await it first');
  });

  test('streams, resources and actorAt work', async () => {
    const echo = system().spawn(actorAt<typeof Echo>(require.resolve('./actors'), 'Echo'));
    const items = [];
    for await (const item of echo.stream.count(2)) items.push(item);
    expect(items).toStrictEqual([{ n: 1 }, { n: 2 }]);
    expect(await echo.ask.greet()).toBe('Hello');
  });

  test('a pool of functions works', async () => {
    const pool = system().pool<typeof import('./jobs')>(require.resolve('./jobs'));
    expect(await pool.ask.wrap(1)).toStrictEqual({ n: [1] });
  });
}
