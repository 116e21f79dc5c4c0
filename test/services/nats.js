/** Throwaway NATS servers with JetStream, run from the installed program on loopback. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Debian puts it where a user's PATH does not reach. */
const PATH = [process.env.PATH, '/usr/sbin'].join(delimiter);

const taken = new Set();

/** Below the range from which the system gives ports to clients, or one could take that of a stopped server. */
export async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 10_000);
    if (taken.has(port)) continue;
    taken.add(port);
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

/** @param config more of the server's config file */
export async function startNats({ config = '', jetstream = true } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'corecast-nats-'));
  const [file, store, port] = [join(folder, 'nats.conf'), join(folder, 'store'), await freePort()];
  const storage = jetstream ? `jetstream { store_dir: ${JSON.stringify(store)} }` : '';
  writeFileSync(file, `listen: "127.0.0.1:${port}"\nserver_name: n${port}\n${storage}\n${config}\n`);
  let server;
  const abandon = () => server?.kill('SIGKILL');
  process.once('exit', abandon);

  async function start() {
    server = spawn('nats-server', ['-c', file], { env: { PATH }, stdio: ['ignore', 'ignore', 'pipe'] });
    let said = '';
    await new Promise((resolve, reject) => {
      server.once('error', (cause) => reject(new Error('These tests need nats-server', { cause })));
      server.once('exit', () => reject(new Error(`nats-server has ended:\n${said}`)));
      server.stderr.setEncoding('utf8').on('data', (text) => {
        said = (said + text).slice(-4000);
        if (said.includes('Server is ready')) resolve();
      });
    });
  }

  async function stop(signal = 'SIGKILL') {
    if (server.exitCode !== null || server.signalCode !== null) return;
    server.kill(signal);
    await once(server, 'exit');
  }

  await start();
  return {
    port,
    url: `nats://127.0.0.1:${port}`,
    start,
    stop,
    /** Deletes all that JetStream has stored. The server must be stopped. */
    wipe: () => rmSync(store, { recursive: true, force: true }),
    async close() {
      await stop();
      process.off('exit', abandon);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Servers that form one NATS cluster. */
export async function startNatsCluster(size) {
  const ports = [];
  while (ports.length < size) ports.push(await freePort());
  const routes = ports.map((port) => `"nats://127.0.0.1:${port}"`).join(', ');
  const configOf = (port) => `cluster { name: test, listen: "127.0.0.1:${port}", routes: [${routes}] }`;
  return Promise.all(ports.map((port) => startNats({ config: configOf(port) })));
}

/** A proxy for a server, which can be cut. Like a failed network it then goes silent, and closes nothing. */
export async function startProxy({ port }) {
  const sockets = new Set();
  let cut = false;
  const join = (from, to) => {
    sockets.add(from);
    from.setNoDelay().on('error', () => {});
    from.on('data', (bytes) => cut || to.write(bytes));
    from.on('close', () => {
      sockets.delete(from);
      to.destroy();
    });
  };
  const server = createServer((client) => {
    const upstream = connect(port, '127.0.0.1');
    join(client, upstream);
    join(upstream, client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const dropAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: `nats://127.0.0.1:${server.address().port}`,
    /** How many connections are open through it. */
    get connections() {
      return sockets.size / 2;
    },
    cut() {
      cut = true;
    },
    /** The connections so far have lost bytes, and so must end. */
    restore() {
      dropAll();
      cut = false;
    },
    async close() {
      dropAll();
      await once(server.close(), 'close');
    },
  };
}
