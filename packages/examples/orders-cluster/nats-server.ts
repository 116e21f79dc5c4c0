import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Runs a NATS server of the example's own, on a free port of loopback. */
export async function startNatsServer(): Promise<{ url: string } & AsyncDisposable> {
  const store = mkdtempSync(join(tmpdir(), 'orders-nats-'));
  // Debian puts it in /usr/sbin.
  const env = { PATH: [process.env.PATH, '/usr/sbin'].join(delimiter) };
  const args = ['--jetstream', '--store_dir', store, '--addr', '127.0.0.1', '--port', '-1'];
  const server = spawn('nats-server', args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  process.once('exit', () => {
    server.kill('SIGKILL');
    rmSync(store, { recursive: true, force: true });
  });

  let log = '';
  const url = await new Promise<string>((resolve, reject) => {
    server.once('error', () =>
      reject(new Error('This example needs nats-server. On Debian: apt-get install nats-server')),
    );
    server.once('exit', () => reject(new Error(`nats-server has ended:\n${log}`)));
    server.stderr.on('data', (text) => {
      log += text;
      const address = /client connections on (\S+)\n/.exec(log)?.[1];
      if (address !== undefined) resolve(`nats://${address}`);
    });
  });
  return {
    url,
    async [Symbol.asyncDispose]() {
      if (server.kill()) await once(server, 'exit');
    },
  };
}
