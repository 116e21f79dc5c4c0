import { ActorSystem } from 'corecast';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { listen, ownSystem, PLACES, rejectionOf, runProgram, sharedSystem } from '../fixtures/system.js';

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];

const shared = sharedSystem();

describe.each(PLACES)('an actor $place', ({ dispatcher }) => {
  /** What the logger gets from a new actor that calls `ctx.log` with each of the argument lists. */
  async function recordsOf(calls, { system, logs } = shared) {
    const actor = system.spawn(TestActor, { dispatcher });
    for (const call of calls) await actor.ask.log(...call);
    return logs.items.filter(({ fields }) => fields.actor === actor.path);
  }

  test("logs at every level to the program's logger, in order and with its path", async () => {
    const records = await recordsOf(LEVELS.map((level) => [level, `at ${level}`]));
    expect(records.map(({ level, message }) => [level, message])).toEqual(LEVELS.map((each) => [each, `at ${each}`]));
  });

  test('calls its log as pino is called', async () => {
    const error = new RangeError('too far');
    const records = await recordsOf([
      ['info', '%d of %s', 3, 'five'],
      ['info', { order: 7n }, 'shipped %s', 'today'],
      ['error', error],
      ['error', error, 'could not ship'],
    ]);
    expect(records).toMatchObject([
      { message: '3 of five' },
      { message: 'shipped today', fields: { order: 7n } },
      { message: 'too far', fields: { err: error } },
      { message: 'could not ship', fields: { err: expect.any(RangeError) } },
    ]);
  });

  test('logs a lone text as it is', async () => {
    const text = '100% %s %d {"a":1}\nsecond line';
    expect(await recordsOf([['info', text]])).toMatchObject([{ message: text }]);
  });

  test('logs nothing below loglevel', async () => {
    const calls = LEVELS.map((level) => [level, 'text']);
    const records = await recordsOf(calls, await ownSystem('corecast.loglevel = warn'));
    expect(records.map(({ level }) => level)).toEqual(['warn', 'error', 'fatal']);
  });

  test('has each failure logged once, with its stack', async () => {
    const actor = shared.system.spawn(TestActor, { dispatcher });
    await rejectionOf(actor.ask.fail(new Error('broken')));
    await actor.ask.echo();
    expect(shared.logs.items.filter(({ fields }) => fields.actor === actor.path)).toMatchObject([
      {
        level: 'error',
        message: `${actor.path} failed in fail(): broken`,
        fields: { method: 'fail', err: { stack: expect.stringContaining('logging.test.js') } },
      },
    ]);
  });
});

test('a record outlives the thread that wrote it', async () => {
  const [actor, losses] = [
    shared.system.spawn(TestActor, { dispatcher: 'right' }),
    listen(shared.system, 'threadLost'),
  ];
  for (let line = 0; line < 100; line++) actor.tell.log('info', { line }, 'before the exit');
  actor.tell.exit();
  await losses.find();
  expect(shared.logs.items.filter(({ message }) => message === 'before the exit')).toHaveLength(100);
});

describe("the program's logger", () => {
  test('needs only four methods', async () => {
    const lines = [];
    const method = (level) => (_, message) => lines.push(`${level}: ${message}`);
    const logger = Object.fromEntries(LEVELS.slice(1, -1).map((level) => [level, method(level)]));
    const { system } = await ownSystem('', { logger });
    const actor = system.spawn(TestActor, { dispatcher: 'main' });
    await Promise.all([actor.ask.log('trace', 'traced'), actor.ask.log('fatal', 'the end')]);
    expect(lines).toEqual(['debug: traced', 'error: the end']);
    await expect(ActorSystem.start({ logger: { info() {} } })).rejects.toThrow('lacks debug, warn, error');
  });

  test('may throw without harm to the actor', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const broken = () => {
      throw new Error('disk full');
    };
    const { system } = await ownSystem('', { logger: Object.fromEntries(LEVELS.map((level) => [level, broken])) });
    await expect(system.spawn(TestActor, { dispatcher: 'main' }).ask.log('info', 'text')).resolves.toBeUndefined();
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('disk full'));
  });
});

test('the built-in logger prints info and above to standard error, and no text can pose as a record', async () => {
  const { stdout, stderr, code } = await runProgram('actors/programs/logs.js').ended;
  const lines = stderr.trimEnd().split('\n');
  const heads = lines.filter((line) => !line.startsWith(' ')).map((line) => line.replace(/^\d{4}-\S+Z /, ''));
  expect([stdout, code]).toEqual(['', 0]);
  expect(heads).toEqual([
    'INFO  [shop /user/seller] sold 100% %s { order: 7 }',
    expect.stringMatching(/^WARN {2}\[shop \/user\/seller\] typed.+ERROR forged.+\[2J/),
    "ERROR [shop] /user/seller failed in fail(): broken { method: 'fail' }",
  ]);
  expect(stderr).not.toContain('\x1b');
  expect(lines).toContain('    Error: broken');
});
