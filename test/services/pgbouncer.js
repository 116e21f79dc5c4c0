/** A throwaway PgBouncer in transaction mode, run from the installed program in a temporary folder. */
import { spawn } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { freePort, unprivileged, waitForLogLine } from './postgres.js';

/** Proxies every database of the server at `serverUrl`, with `connections` server connections for each. */
export async function startPgBouncer(serverUrl, connections) {
  const [server, port] = [new URL(serverUrl), await freePort()];
  const folder = mkdtempSync(join(tmpdir(), 'corecast-pgbouncer-'));
  chmodSync(folder, 0o755);
  const settings = [
    '[databases]',
    `* = host=${server.hostname} port=${server.port} user=${server.username}`,
    '[pgbouncer]',
    ...['listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir =', 'auth_type = any'],
    ...['pool_mode = transaction', `default_pool_size = ${connections}`, 'server_idle_timeout = 1'],
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), settings.join('\n'), { mode: 0o644 });
  const bouncer = spawn('pgbouncer', ['pgbouncer.ini'], {
    ...unprivileged(),
    cwd: folder,
    env: { PATH: [process.env.PATH, '/usr/sbin'].join(delimiter) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const ended = new Promise((resolve) => bouncer.on('close', resolve));
  const kill = () => bouncer.kill('SIGKILL');
  process.on('exit', kill);

  async function dispose() {
    kill();
    await ended;
    process.off('exit', kill);
    rmSync(folder, { recursive: true, force: true });
  }

  try {
    await waitForLogLine(bouncer, 'process up');
  } catch (cause) {
    await dispose();
    throw new Error('PgBouncer did not start. On Debian, run `apt-get install pgbouncer`', { cause });
  }
  return { urlOf: (url) => Object.assign(new URL(url), { port }).href, dispose };
}
