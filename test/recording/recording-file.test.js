import { appendFileSync, copyFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { unpack } from 'msgpackr';
import { describe, expect, test } from 'vitest';
import { Wallet } from '../fixtures/actors/observed.js';
import { scratchFile, times } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem, rejectionOf } from '../fixtures/system.js';
import { Diary, Money, Overdrawn, Point } from './fixtures/actors/recorded.js';
import { VALUES } from './fixtures/format-1/values.js';
import { linesIn, record, recordingConfig, replayAll } from './fixtures/recordings.js';

function recordWrites(entries, options) {
  const act = (system) => {
    const diary = system.spawn(Diary, { name: 'diary', dispatcher: 'main' });
    for (const entry of entries) diary.tell.write(entry);
    return diary.ask.write();
  };
  return record('/user/diary', act, options);
}

async function entriesIn(file) {
  return (await replayAll(Diary, file)).steps.flatMap(({ args }) => args);
}

function edit(file, change) {
  writeFileSync(file, change(readFileSync(file, 'utf8')));
  return file;
}

test('a recording is lines of JSON that only their owner can read', async () => {
  const { file } = await recordWrites([1]);
  const common = { at: expect.any(Number), args: expect.any(String), check: expect.any(String) };
  expect(linesIn(file)).toStrictEqual([
    { recording: 2, actor: '/user/diary', className: 'Diary', restart: false, ...common },
    { verb: 'tell', method: 'write', ...common },
    { verb: 'ask', method: 'write', ...common },
  ]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('arguments are MessagePack, with their refs and classes listed beside them', async () => {
  const { file } = await record('/user/diary', (system) => {
    const diary = system.spawn(Diary, { name: 'diary' });
    return diary.ask.write({ cents: 5 }, diary, new Point(1, 2));
  });
  const { args, refs, classes } = linesIn(file)[1];
  expect(unpack(Buffer.from(args, 'base64'))).toEqual([{ cents: 5 }, [6, 0], [10, 0, 'x', 1, 'y', 2]]);
  expect({ refs, classes }).toEqual({ refs: ['/user/diary'], classes: ['Point'] });
});

test('a run adds to a file of format 1, and both parts replay', async () => {
  const file = scratchFile('test.recording');
  copyFileSync(new URL('fixtures/format-1/values.recording', import.meta.url), file);
  await recordWrites(['new'], { file });
  const { steps } = await replayAll(Diary, file, { classes: [Money, Overdrawn, Point] });
  expect(steps.map(({ args }) => args)).toEqual(expect.arrayContaining([['small', 7], ['new']]));
});

test('at max-size it ends with one warning, and the actor goes on', async () => {
  const entries = times(100, (index) => index);
  const { file, logs } = await recordWrites(entries, { config: 'corecast.recording.max-size = 1KiB' });
  const kept = await entriesIn(file);
  expect(logs).toMatchObject([{ level: 'warn', message: expect.stringContaining('corecast.recording.max-size') }]);
  expect(statSync(file).size).toSatisfy((size) => size > 900 && size <= 1024);
  expect(kept).toEqual(entries.slice(0, linesIn(file).length - 1));
});

describe('a line that a killed process has left unfinished', () => {
  test.each([
    ['a message', '{"at":17'],
    ['a start', '\n{"recording":2,"at":17'],
    ['a message and then a start', '{"at":17\n{"rec'],
  ])('is passed over if it is %s', async (_, torn) => {
    const { file } = await recordWrites(['a']);
    appendFileSync(file, torn);
    expect(await entriesIn(file)).toEqual(['a']);
    await recordWrites(['b'], { file });
    expect(await entriesIn(file)).toEqual(['a', 'b']);
  });

  test.each(['{"rec', '{"recording":2,"at":17,"actor":"/user/di'])('may be the first, as %s', async (torn) => {
    const file = scratchFile('test.recording');
    writeFileSync(file, torn);
    await recordWrites(['a'], { file });
    await recordWrites(['b'], { file });
    expect(await entriesIn(file)).toEqual(['a', 'b']);
  });
});

test.each([
  ['a BOM', (text) => `\ufeff${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['a BOM and blank lines', (text) => `\ufeff\r\n\r\n${text}\n \n`],
  ['no last line end', (text) => text.trimEnd()],
])('a file that was saved with %s is read, and added to', async (_, change) => {
  const file = edit((await recordWrites(['é'])).file, change);
  expect(await entriesIn(file)).toEqual(['é']);
  await recordWrites(['b'], { file });
  expect(await entriesIn(file)).toEqual(['é', 'b']);
});

test.each([
  ['is empty', () => '', 'is empty'],
  ['is something else', () => '{"name":"shop"}\n', 'is not a recording'],
  ['is binary', () => '\0\x01SQLite', 'is not a recording'],
  ['is newer', (text) => text.replace('"recording":2', '"recording":3'), ':1: the recording has format 3'],
  ['has a broken line', (text) => text.replace('"verb"', 'verb'), ':2: the line is damaged'],
  ['has an unknown verb', (text) => text.replace('"tell"', '"with"'), ':2: the line is damaged'],
  ['has a broken table', (text) => text.replace('"verb"', '"refs":7,"verb"'), 'its arguments are damaged'],
  ['has changed arguments', (text) => text.replace(/("write","args":")./, '$1Z'), 'its arguments are damaged'],
])('a replay refuses a file that %s', async (_, change, problem) => {
  await expect(entriesIn(edit((await recordWrites([1])).file, change))).rejects.toThrow(problem);
});

test('a replay refuses a missing file and a wrong option', async () => {
  const { kit } = await ownKit();
  await expect(kit.replay(Diary, scratchFile('none'))).rejects.toThrow('ENOENT');
  await expect(kit.replay(Diary, 'any', { class: [] })).rejects.toThrow(TypeError);
  await expect(kit.replay(Diary, 'any', { classes: ['Money'] })).rejects.toThrow('a list of classes');
});

describe('a system does not start', () => {
  async function refusalOf(actor, file) {
    const { key, message } = await rejectionOf(ownSystem(recordingConfig(actor, file)));
    expect(key).toBe('corecast.recording.file');
    return message;
  }

  test('on a file that holds something else, and leaves that alone', async () => {
    const file = scratchFile('notes.txt');
    writeFileSync(file, 'my notes');
    expect(await refusalOf('/user/diary', file)).toContain('is not a recording');
    expect(readFileSync(file, 'utf8')).toBe('my notes');
  });

  test("on another actor's recording", async () => {
    expect(await refusalOf('/user/dia', (await recordWrites([])).file)).toContain('is a recording of "/user/diary"');
  });

  test('on a file that it cannot write', async () => {
    expect(await refusalOf('/user/diary', scratchFile('missing/file'))).toContain('cannot write to it');
    expect(await refusalOf('/user/diary', dirname(scratchFile('file')))).toContain('cannot write to it');
  });
});

/** The release that introduced each format wrote these files. Later ones must read them, so they are never rewritten. */
describe.each([1, 2])('format %i', (format) => {
  const fixture = (name) => new URL(`fixtures/format-${format}/${name}.recording`, import.meta.url);
  const classes = [Money, Overdrawn, Point];

  test('has every kind of value', async () => {
    const { steps, replay } = await replayAll(Diary, fixture('values'), { classes });
    const { ref, money, errors, ...plain } = Object.fromEntries(steps.map(({ args }) => args));
    expect(plain).toStrictEqual(VALUES);
    expect(plain.cycle.self).toBe(plain.cycle);
    expect(plain.shared[0]).toBe(plain.shared[1]);
    expect([ref.id, money.cents]).toEqual([replay.probe('/user/friend').ref.id, 250n]);
    expect(errors.map(({ constructor: type, message }) => [type.name, message])).toEqual([
      ['TypeError', 'outer'],
      ['Overdrawn', 'by 5'],
      ['Rejection', 'sold out'],
    ]);
    expect(errors).toMatchObject([{ cause: { message: 'inner' } }, { cents: 5 }, { code: 'SOLD_OUT' }]);
  });

  test('has every kind of line', async () => {
    const { kit } = await ownKit();
    const replay = await kit.replay(Diary, fixture('lines'));
    expect(await replay.step()).toMatchObject({ method: 'write', args: ['told'], sender: '/user/friend' });
    expect(await (await replay.step()).reply).toEqual(['first', 'told']);
    expect(await (await replay.step()).reply).toBe('first');
    await expect(replay.step()).rejects.toThrow('shared memory');
    expect((await replay.step()).error.message).toBe('torn page');
    expect(await (await replay.step()).reply).toEqual(['first']);
    expect(await (await replay.step()).reply).toEqual(['second run']);
    expect(await replay.step()).toBeUndefined();
  });

  test('has an entity with a stored message, which comes at the recorded time', async () => {
    const { steps, methods } = await replayAll(Wallet, fixture('wallet'));
    expect(methods).toEqual(['deposit', 'depositLater', 'balance', 'balance']);
    expect(await Promise.all(steps.slice(2).map(({ reply }) => reply))).toEqual([10, 15]);
  });
});
