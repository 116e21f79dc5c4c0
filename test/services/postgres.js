/** A throwaway PostgreSQL server, run from the installed programs in a temporary folder. */
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { onTestFinished } from 'vitest';

const DEBIAN = '/usr/lib/postgresql';
/** The modes of `pg_ctl stop`. After `immediate` the server recovers as from a crash. */
const SIGNALS = { smart: 'SIGTERM', fast: 'SIGINT', immediate: 'SIGQUIT' };

export async function startPostgres() {
  const programs = findPrograms();
  const folder = mkdtempSync(join(tmpdir(), 'corecast-postgres-'));
  const user = unprivileged();
  // The caller's PG variables are left out, since they may point at a real server.
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  const port = await freePort();
  const urlOf = (database) => `postgres://corecast@127.0.0.1:${port}/${database}`;
  let server;
  let databases = 0;

  const running = () => server?.pid !== undefined && server.exitCode === null && server.signalCode === null;
  const killServer = () => server?.kill(SIGNALS.immediate);

  async function start() {
    if (running()) return;
    const settings = ['listen_addresses=127.0.0.1', `port=${port}`, 'unix_socket_directories=', 'shared_buffers=32MB'];
    const args = ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])];
    server = spawn(join(programs, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    await waitForLogLine(server, 'database system is ready to accept connections');
  }

  async function stop(mode = 'fast') {
    if (!(mode in SIGNALS)) throw new TypeError(`The mode must be one of ${Object.keys(SIGNALS).join(', ')}`);
    if (!running()) return;
    server.kill(SIGNALS[mode]);
    await once(server, 'exit');
  }

  async function restart(mode) {
    await stop(mode);
    await start();
  }

  async function createDatabase() {
    const name = `test_${++databases}`;
    await execute({ url: urlOf('postgres') }, `CREATE DATABASE ${name}`);
    return urlOf(name);
  }

  async function dispose() {
    await stop('immediate');
    process.off('exit', killServer);
    rmSync(folder, { recursive: true, force: true });
  }

  process.on('exit', killServer);
  try {
    if (user.uid !== undefined) chownSync(folder, user.uid, user.gid);
    // --no-sync is only about the files that initdb itself writes. The server keeps fsync on.
    const args = ['-D', 'data', '--username=corecast', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync'];
    await promisify(execFile)(join(programs, 'initdb'), args, options);
    await start();
  } catch (error) {
    await dispose();
    throw error;
  }
  return { createDatabase, stop, start, restart, dispose };
}

function findPrograms() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...versions.map((version) => join(DEBIAN, version, 'bin')), ...process.env.PATH.split(delimiter)];
  const found = folders.find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));
  if (found !== undefined) return found;
  throw new Error("PostgreSQL's programs initdb and postgres are missing. On Debian, run `apt-get install postgresql`");
}

/** Options for `spawn`. PostgreSQL and PgBouncer refuse to run as root. */
export function unprivileged() {
  const idOfNobody = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return process.getuid() === 0 ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : {};
}

/** Runs SQL on a connection of its own. */
export async function execute({ url }, text) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return await client.query(text);
  } finally {
    await client.end();
  }
}

/** Runs SQL on a connection that lasts as long as the test, and so keeps its locks. */
export async function holdLocks({ url }, text) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(text);
  return client;
}

/**
 * Picks a port below the ephemeral range. Otherwise a client that keeps retrying a stopped server could be given that
 * very port, and the server could not restart.
 */
export async function freePort() {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 12_000);
    const probe = createServer().listen(port, '127.0.0.1');
    try {
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}

/** Resolves once the server has logged the text. */
export function waitForLogLine(server, expected) {
  return new Promise((resolve, reject) => {
    let log = '';
    const read = (text) => {
      log += text;
      if (!log.includes(expected)) return;
      server.stderr.off('data', read).resume();
      resolve();
    };
    server.stderr.setEncoding('utf8').on('data', read);
    server.on('error', reject).on('close', () => reject(new Error(`${server.spawnfile} did not start:\n${log}`)));
  });
}
