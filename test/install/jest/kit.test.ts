import { AskTimeoutError, retry } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { Echo, Money, Note } from './actors';
import { testMessages } from './messages';

jest.mock('./rates', () => ({ rate: () => 3 }));

describe.each(['real', 'fake'])('with %s timers', (timers) => {
  let kit: TestKit;

  beforeEach(async () => {
    if (timers === 'fake') jest.useFakeTimers();
    kit = await TestKit.start({ config: { corecast: { loglevel: 'off' } } });
  });

  afterEach(async () => {
    await kit[Symbol.asyncDispose]();
    jest.useRealTimers();
  });

  testMessages(() => kit.system);

  test("Jest's mocks reach the actors", async () => {
    expect(await kit.system.spawn(Echo).ask.convert(new Money(5))).toStrictEqual(new Money(15));
  });

  test('time is virtual', async () => {
    const reply = kit.system.spawn(Echo).with({ timeout: 60_000 }).ask.waitForCancel();
    await Promise.all([kit.advance(60_000), expect(reply).rejects.toThrow(AskTimeoutError)]);
    const call = jest.fn().mockRejectedValueOnce(new Error('busy')).mockResolvedValue('done');
    const [result] = await Promise.all([retry(call), kit.advance(60_000)]);
    expect(result).toBe('done');
  });

  test('a persistent actor recovers', async () => {
    const note = kit.system.entity(Note, 'n-1');
    await note.ask.add('kept');
    await kit.system.stop(note);
    expect(await note.ask.read()).toStrictEqual({ lines: ['kept'] });
  });
});

test("a kit has Jest's seed, and `await using` ends it", async () => {
  await using kit = await TestKit.start();
  expect(kit.seed).toBe(jest.getSeed());
});
