import { execFileSync, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DuplicateCounter } from '../../packages/examples/dist/scanner/duplicate-counter.js';
import { Collector } from '../fixtures/system.js';
import { subscribe } from '../inspector/fixtures/inspector.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const MAIN = join(root, 'packages/examples/dist/scanner/main.js');
const CHUNK = 256 * 1024;
const onLinux = test.runIf(process.platform === 'linux');

function tree(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-scanner-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
  return directory;
}

/** Starts the scanner as npm does: in the package's root, with the user's directory in INIT_CWD. */
function start(typedIn, args, [command, ...options] = [process.execPath]) {
  return spawn(command, [...options, MAIN, ...args], {
    cwd: root,
    env: { ...process.env, INIT_CWD: typedIn },
  });
}

async function outcome(child) {
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { stdout, stderr, code };
}

const scan = (...args) => outcome(start(...args));
const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const hashes = ({ stdout }) => Object.fromEntries(JSON.parse(stdout).files.map((file) => [file.path, file.sha256]));
const hashesOf = (files) => Object.fromEntries(Object.entries(files).map(([path, content]) => [path, sha256(content)]));

const SIZES = [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, 7 * CHUNK + 3, 9 * CHUNK + 5];
const ASSORTED = Object.fromEntries(SIZES.map((size, index) => [`data/${index % 3}/${size}`, randomBytes(size)]));

describe('hashes', () => {
  onLinux("equal sha256sum's, on both sides of each chunk boundary", async () => {
    const directory = tree(ASSORTED);
    const lines = execFileSync('sha256sum', Object.keys(ASSORTED), { cwd: directory, encoding: 'utf8' });
    const files = lines.match(/.+/g).map((line) => ({ path: line.slice(66), sha256: line.slice(0, 64) }));
    const { stdout, code } = await scan(directory, ['data/', '--json']);
    const byPath = (a, b) => a.path.localeCompare(b.path);
    expect(Object.keys(JSON.parse(stdout))).toEqual(['files']);
    expect(JSON.parse(stdout).files.sort(byPath)).toEqual(files.sort(byPath));
    expect(code).toBe(0);
  });

  test.each([
    ['a config that knows nothing of the scanner', 'corecast.cores = 3', /default-dispatcher-3 /],
    [
      'the example config',
      `include required(file(${JSON.stringify(join(root, 'packages/examples/scanner/scanner.conf'))}))`,
      /disk-dispatcher-8 /,
    ],
    [
      'everything on one thread, uncopied',
      'akka.actor { serialize-messages = off, deployment."/*".dispatcher = main }',
      /main .*%\n$/,
    ],
    ['a single hasher', 'corecast.actor.deployment./hashers.nr-of-instances = 1', /main /],
  ])('are right with %s', async (_, config, threads) => {
    const result = await scan(tree({ ...ASSORTED, 'my.conf': config }), ['data', '--config', 'my.conf', '--json']);
    expect(hashes(result)).toEqual(hashesOf(ASSORTED));
    expect(result.stderr).toMatch(threads);
  });

  test('are alone on standard output under npm start', async () => {
    const cwd = tree({ 'data/a': 'a' });
    const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !/^npm_config_loglevel$/i.test(key)));
    const result = await outcome(spawn('npm', ['start', '--prefix', root, '--', 'data', '--json'], { cwd, env }));
    expect(hashes(result)).toEqual({ 'data/a': sha256('a') });
  });
});

test('shows progress, duplicates, compressibility and each thread', async () => {
  const same = 'a'.repeat(100_000);
  const directory = tree({ a: same, 'b/a': same, 'b/c/a': same, other: 'other', empty: '', 'b/empty': '' });
  const { stdout, stderr, code } = await scan(directory, ['.']);
  expect(stderr).toMatch(/^Scanning: 1 file, /);
  expect(stdout).toMatch(/^Scanned +6 files, 300\.0 kB/);
  expect(stdout).toMatch(/^Compressed .*, [01]% of the size$/m);
  expect(stdout).toMatch(/^Duplicates +2 files, wasting 200\.0 kB\n +200\.0 kB +3 × .*a$/m);
  for (const thread of ['main', 'default-dispatcher-1', 'default-blocking-io-dispatcher-2']) {
    expect(stdout).toMatch(new RegExp(`^  ${thread} +[█░]{20} +\\d+%$`, 'm'));
  }
  expect(code).toBe(0);
});

test('shows progress within a large file, and counts its bytes once', async () => {
  const { stdout, stderr } = await scan(tree({ large: Buffer.alloc(1_000_000) }), ['.']);
  expect(stderr).toMatch(/^Scanning: 0 files, 262\.1 kB/);
  expect(stdout).toMatch(/^Scanned +1 file, 1\.0 MB/);
});

test('--inspect serves the page, and scans on until it is interrupted', async () => {
  const directory = tree({ ...ASSORTED, 'my.conf': 'corecast { cores = 2, inspector.port = 0 }' });
  const child = start(directory, ['data', '--inspect', '--json', '--config', 'my.conf']);
  onTestFinished(() => void child.kill('SIGKILL'));
  const [stdout, stderr, closed] = [text(child.stdout), new Collector(), once(child, 'close')];
  createInterface(child.stderr).on('line', stderr.add);
  const [url] = /http:\S+/.exec(await stderr.find((line) => line.startsWith('The inspector is at')));
  expect(await (await fetch(url)).text()).toContain('<title>corecast inspector</title>');

  const feed = await subscribe(url);
  const rounds = ({ classes }) => classes.find((each) => each.className === 'Hasher')?.messages / SIZES.length;
  expect(await feed.updates.find((frame) => rounds(frame) >= 7)).toMatchObject({ system: 'scanner' });
  expect(feed.updates.items.flatMap(({ findings }) => findings)).toEqual([]);

  child.kill('SIGINT');
  expect(await feed.ended).toBe('terminated');
  expect(await closed).toEqual([0, null]);
  expect(hashes({ stdout: await stdout })).toEqual(hashesOf(ASSORTED));
  expect(stderr.items.filter((line) => /WARN|ERROR|dead letter/i.test(line))).toEqual([]);
});

describe('odd trees', () => {
  test('an empty directory', async () => {
    const result = await scan(tree(), ['.', '--json']);
    expect(JSON.parse(result.stdout)).toEqual({ files: [] });
    expect(result.stderr).not.toContain('NaN');
  });

  test('a file in place of the directory', async () => {
    expect(hashes(await scan(tree({ one: '1' }), ['one', '--json']))).toEqual({ one: sha256('1') });
  });

  onLinux('links and FIFOs are skipped, but a link to the directory itself is followed', async () => {
    const directory = tree({ 'data/a': 'a' });
    const links = { alias: 'data', 'data/loop': '..', 'data/self': 'self', 'data/b': 'a', 'data/dangling': 'none' };
    for (const [path, target] of Object.entries(links)) symlinkSync(target, join(directory, path));
    execFileSync('mkfifo', [join(directory, 'data/fifo')]);
    const result = await scan(directory, ['alias', '--json']);
    expect(hashes(result)).toEqual({ 'alias/a': sha256('a') });
    expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Skipped +5 /m) });
  });

  onLinux('a device is not read', async () => {
    expect(hashes(await scan(tree(), ['/dev/zero', '--json']))).toEqual({});
  });

  onLinux('any name is listed exactly, and none reaches the terminal raw', async () => {
    const names = ['a b', 'line\nbreak', '\x1b[2Jclear', '\x9b1m', '"\\', '\u202eright', '日本語/ü', '-n'];
    const directory = tree(
      Object.fromEntries(
        names.flatMap((name) => [
          [`d/${name}`, name],
          [`d/2/${name}`, name],
        ]),
      ),
    );
    const bytes = Buffer.from('d/\xff/\xfe', 'latin1');
    const absolute = Buffer.concat([Buffer.from(`${directory}/`), bytes]);
    mkdirSync(absolute.subarray(0, -2));
    writeFileSync(absolute, 'bytes');
    const result = await scan(directory, ['d', '--json']);
    expect(hashes(result)).toMatchObject(hashesOf(Object.fromEntries(names.map((name) => [`d/${name}`, name]))));
    expect(JSON.parse(result.stdout).files).toContainEqual({
      path: 'd/\ufffd/\ufffd',
      pathBase64: bytes.toString('base64'),
      sha256: sha256('bytes'),
    });
    expect((result.stdout + result.stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  });

  onLinux('an unreadable file or directory is reported, and the rest go on', async () => {
    const directory = tree({ 'd/open': 'open', 'd/secret\n': 's', 'd/vault/a': 'a', 'd/z': 'z' });
    for (const path of ['d/secret\n', 'd/vault']) chmodSync(join(directory, path), 0);
    // Root reads anything, so it runs the scanner without those capabilities.
    const wrapper = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];
    const result = await scan(directory, ['d', '--json'], [...wrapper, process.execPath]);
    chmodSync(join(directory, 'd/vault'), 0o755);
    expect(hashes(result)).toEqual(hashesOf({ 'd/open': 'open', 'd/z': 'z' }));
    expect(result.stderr).toContain('Cannot read d/secret\\u000a: EACCES: permission denied\n');
    expect(result.stderr).toContain('Cannot read d/vault: EACCES: permission denied\n');
    expect(result.stderr).not.toContain('ERROR');
    expect(result.code).toBe(1);
  });
});

describe('mistakes', () => {
  test.each([
    [['absent'], /absent: no such file or directory/],
    [['.', '.'], /Give one directory\. Usage/],
    [['--jsno'], /Unknown option '--jsno'\. Usage/],
    [['.', '--config', 'absent.conf'], /absent\.conf/],
    [['.', '--config', 'broken.conf'], /broken\.conf:2:\d+/],
    [['.', '--config', 'undefined.conf'], /undefined\.conf:1.*nowhere/],
  ])('%j gives one line and no output', async (args, message) => {
    const directory = tree({
      'broken.conf': '\nd { type = Dispatcher executor = "thread-pool-executor" }',
      'undefined.conf': 'corecast.actor.deployment./readers.dispatcher = nowhere',
    });
    const { stdout, stderr, code } = await scan(directory, [...args, '--json']);
    expect(stderr).toMatch(message);
    expect(stderr).toMatch(/^scanner: .*\n$/);
    expect({ stdout, code }).toEqual({ stdout: '', code: 2 });
  });

  test('a closed output ends the scan quietly', async () => {
    const child = start(tree(ASSORTED), ['.', '--json']);
    child.stdout.destroy();
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    expect(stderr).not.toMatch(/EPIPE|Error/);
    expect(code).toBe(0);
  });
});

describe('memory', () => {
  test('stays far below the size of a large file', async () => {
    const size = 2 ** 30;
    const directory = tree({ large: '', 'two.conf': 'corecast.cores = 2' });
    truncateSync(join(directory, 'large'), size);
    const reportPeak = `process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS * 1024))`;
    const node = [process.execPath, `--import=data:text/javascript,${encodeURIComponent(reportPeak)}`];
    const result = await scan(directory, ['large', '--json', '--config', 'two.conf'], node);
    expect(hashes(result)).toEqual({ large: '49bc20df15e412a64472421e13fe86ff1c5165e18b2afccf160d4dc19fe68a14' });
    expect(Number(/peak (\d+)\n$/.exec(result.stderr)[1])).toBeLessThan(size / 2);
  });

  test.each([1, 7, 1000])('a duplicate counter that holds %i groups counts exactly', async (limit) => {
    const duplicateCounter = new DuplicateCounter(limit);
    const groups = Array.from({ length: 200 }, (_, index) => {
      return { sha256: sha256(String(index)), size: index, copies: 1 + (index % 4), path: `\u2028\n%${index}` };
    });
    for (let round = 0; round < 4; round++) {
      for (const group of groups) if (round < group.copies) duplicateCounter.add({ ...group, copies: 1 });
    }
    const found = [];
    for await (const group of duplicateCounter.groups()) found.push(group);
    expect(found.sort((a, b) => a.size - b.size)).toEqual(groups);
  });
});
