/** Reaching NATS: credentials, TLS, and what a member says when it cannot. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { nkeys } from '@nats-io/transport-node';
import { Cluster } from 'corecast/cluster';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ownSystem, rejectionOf } from '../../fixtures/system.js';
import { freePort, startNats } from '../nats.js';
import { Basic } from './fixtures/basic-actors.js';

const SECRET = 'correct-horse-battery';
const WRONG = 'wrong-horse-staple';
const folder = mkdtempSync(join(tmpdir(), 'corecast-access-'));
const inFolder = (name) => JSON.stringify(join(folder, name));

afterAll(() => rmSync(folder, { recursive: true }));

async function server(options) {
  const nats = await startNats(options);
  onTestFinished(() => nats.close());
  return nats;
}

async function member(url, natsKeys = '', clusterKeys = '') {
  const { system, logs } = await ownSystem(
    `corecast.cluster { ${clusterKeys}\n nats { servers = ["${url}"]\n ${natsKeys} } }`,
  );
  const everythingSaid = async (error) =>
    inspect([logs.items, await system.stats(), error], { depth: 20, showHidden: true });
  return { system, logs, everythingSaid, joining: Cluster.join(system, { types: [Basic] }) };
}

async function expectToWork({ system, joining, everythingSaid }, secret = SECRET) {
  await joining;
  expect(await system.entity(Basic, 'x').ask.echo(7)).toBe(7);
  expect(await everythingSaid()).not.toContain(secret);
}

/** Another member joins, and the two agree that both are there. */
async function expectToServe(a, url, natsKeys) {
  const b = await member(url, natsKeys);
  await expectToWork(b);
  expect((await a.joining).members).toHaveLength(2);
  expect((await b.joining).members).toHaveLength(2);
}

describe.each([
  {
    way: 'a password',
    config: `user: app, password: "${SECRET}"`,
    keys: (secret) => `user = app, password = "${secret}"`,
  },
  { way: 'a token', config: `token: "${SECRET}"`, keys: (secret) => `token = "${secret}"` },
])('with $way', ({ config, keys }) => {
  test('a member joins, and says nothing of it, also when the connection breaks', async () => {
    const nats = await server({ config: `authorization { ${config} }` });
    const a = await member(nats.url, keys(SECRET));
    await expectToWork(a);
    await nats.stop();
    await a.logs.find(({ message }) => message.includes('is lost'));
    await nats.start();
    await expectToWork(a);
  });

  test('a wrong one is refused at the first attempt, and is not repeated', async () => {
    const nats = await server({ config: `authorization { ${config} }` });
    const a = await member(nats.url, keys(WRONG));
    const error = await rejectionOf(a.joining);
    expect(error).toMatchObject({ code: 'CLUSTER_JOIN', message: expect.stringContaining('Authorization Violation') });
    expect(a.logs.items).toEqual([]);
    expect(await a.everythingSaid(error)).not.toContain(WRONG);
  });
});

describe('with a credentials file', () => {
  const block = (what, text) => `-----BEGIN ${what}-----\n${text}\n------END ${what}------\n`;
  const base64 = (value) => Buffer.from(value).toString('base64url');
  function jwt(issuer, subject, nats, more) {
    const claims = {
      iss: issuer.getPublicKey(),
      sub: subject.getPublicKey(),
      iat: 1,
      jti: 'test',
      nats: { ...nats, version: 2 },
      ...more,
    };
    const signed = [{ typ: 'JWT', alg: 'ed25519-nkey' }, claims].map((part) => base64(JSON.stringify(part))).join('.');
    return `${signed}.${base64(issuer.sign(Buffer.from(signed)))}`;
  }

  const KEYS = `credentials-file = ${inFolder('app.creds')}`;

  /** Starts a server, with the function that writes a new user's file and returns that user's secret. */
  async function serverWithAccount() {
    const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
    const unlimited = { subs: -1, data: -1, payload: -1 };
    const limits = { ...unlimited, conn: -1, imports: -1, exports: -1, wildcards: true };
    const storage = { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
    const nats = await server({
      config: `
        operator: ${jwt(operator, operator, { type: 'operator' })}
        system_account: ${system.getPublicKey()}
        resolver: MEMORY
        resolver_preload {
          ${system.getPublicKey()}: ${jwt(operator, system, { type: 'account', limits })}
          ${account.getPublicKey()}: ${jwt(operator, account, { type: 'account', limits: { ...limits, ...storage } })}
        }`,
    });
    function issue({ newline = '\n', ...claims } = {}) {
      const user = nkeys.createUser();
      const seed = Buffer.from(user.getSeed()).toString();
      const credentials = `${block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited }, claims))}\n${block('USER NKEY SEED', seed)}`;
      writeFileSync(join(folder, 'app.creds'), credentials.replaceAll('\n', newline));
      return seed;
    }
    return { nats, issue };
  }

  test.each(['\n', '\r\n'])('a member joins, with lines that end in %j', async (newline) => {
    const { nats, issue } = await serverWithAccount();
    const seed = issue({ newline });
    await expectToWork(await member(nats.url, KEYS), seed);
  });

  test('when they expire it reads the file again, and outlasts one that is half written', async () => {
    const { nats, issue } = await serverWithAccount();
    issue({ exp: Math.ceil(Date.now() / 1000) + 5 });
    const a = await member(nats.url, KEYS);
    await a.joining;
    writeFileSync(join(folder, 'app.creds'), '-----BEGIN');
    await a.logs.find(({ message }) => message.includes('is not a NATS credentials file'));
    const seed = issue();
    await expectToServe(a, nats.url, KEYS);
    await expectToWork(a, seed);
  });

  test('one that is missing or holds something else is named', async () => {
    const nats = await server({ config: `authorization { token: "${SECRET}" }` });
    writeFileSync(join(folder, 'other.creds'), WRONG);
    for (const name of ['missing.creds', 'other.creds']) {
      const a = await member(nats.url, `credentials-file = ${inFolder(name)}`, 'join-timeout = 20s');
      const error = await rejectionOf(a.joining);
      expect(error).toMatchObject({ code: 'CLUSTER_JOIN', message: expect.stringContaining(name) });
      expect(await a.everythingSaid(error)).not.toContain(WRONG);
    }
  });
});

describe('with TLS', () => {
  const tlsOf = (name) => `cert_file: ${inFolder(`${name}.pem`)}, key_file: ${inFolder(`${name}.key`)}`;

  function certify(name, hosts = 'IP:127.0.0.1') {
    const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=${hosts}`];
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-out', `${name}.pem`], {
      cwd: folder,
      stdio: 'ignore',
    });
  }

  beforeAll(() => {
    certify('server');
    certify('client');
    certify('named', 'DNS:localhost');
  });

  test.each([
    { host: '127.0.0.1', certificate: 'server', fits: true },
    { host: '127.0.0.1', certificate: 'named', fits: false },
    { host: 'localhost', certificate: 'named', fits: true },
    { host: 'localhost', certificate: 'server', fits: false },
  ])('the $certificate certificate is checked against $host', async ({ host, certificate, fits }) => {
    const nats = await server({ config: `tls { ${tlsOf(certificate)} }` });
    const a = await member(`tls://${host}:${nats.port}`, `tls.ca-file = ${inFolder(`${certificate}.pem`)}`);
    if (fits) await expectToWork(a);
    else expect((await rejectionOf(a.joining)).message).toContain(`${host}${host === 'localhost' ? '.' : ''} is not`);
  });

  test('a member that connects again uses the rotated certificate, key and authority', async () => {
    const rotate = () => {
      certify('rotated-server');
      certify('rotated-client');
    };
    rotate();
    const nats = await server({
      config: `tls { ${tlsOf('rotated-server')}, ca_file: ${inFolder('rotated-client.pem')}, verify: true }`,
    });
    const own = `cert-file = ${inFolder('rotated-client.pem')}, key-file = ${inFolder('rotated-client.key')}`;
    const keys = `tls { ca-file = ${inFolder('rotated-server.pem')}, ${own} }`;
    const a = await member(nats.url, keys);
    await expectToWork(a);
    await nats.stop();
    rotate();
    await nats.start();
    await expectToServe(a, nats.url, keys);
  });

  test('a file that is missing is named', async () => {
    const a = await member((await server()).url, `tls.ca-file = ${inFolder('missing.pem')}`);
    expect(await rejectionOf(a.joining)).toMatchObject({ message: expect.stringContaining('missing.pem') });
    expect(a.logs.items).toEqual([]);
  });

  test('a member shows its certificate, and checks that of the server', async () => {
    const nats = await server({
      config: `tls { ${tlsOf('server')}, ca_file: ${inFolder('client.pem')}, verify: true }`,
    });
    const own = `cert-file = ${inFolder('client.pem')}, key-file = ${inFolder('client.key')}`;
    await expectToWork(await member(nats.url, `tls { ca-file = ${inFolder('server.pem')}, ${own} }`), 'PRIVATE KEY');

    const distrustful = await member(nats.url, `tls { ${own} }`);
    const error = await rejectionOf(distrustful.joining);
    expect(error).toMatchObject({ code: 'CLUSTER_JOIN', message: expect.stringMatching(/self.signed certificate/) });
    expect(distrustful.logs.items).toEqual([]);
    expect(await distrustful.everythingSaid(error)).not.toContain('PRIVATE KEY');
  });

  test('tls:// does not fall back to plain text', async () => {
    const nats = await server();
    const a = await member(nats.url.replace('nats:', 'tls:'));
    expect(await rejectionOf(a.joining)).toMatchObject({
      code: 'CLUSTER_JOIN',
      message: expect.stringMatching(/tls/i),
    });
    expect(a.logs.items).toEqual([]);
  });
});

test('a server without JetStream is refused, with the remedy', async () => {
  const a = await member((await server({ jetstream: false })).url);
  await expect(a.joining).rejects.toMatchObject({ code: 'CLUSTER_JOIN', message: expect.stringContaining('-js') });
});

test('a member waits for a server that is not there yet', async () => {
  const nats = await server();
  await nats.stop();
  const a = await member(nats.url);
  await a.logs.find(({ message }) => message.startsWith(`Waiting for NATS at 127.0.0.1:${nats.port}`));
  await nats.start();
  await expectToWork(a);
});

test('past join-timeout it gives up, and the system goes on alone', async () => {
  const port = await freePort();
  const a = await member(`127.0.0.1:${port}`, '', 'join-timeout = 300ms');
  await expect(a.joining).rejects.toMatchObject({ code: 'CLUSTER_JOIN', message: expect.stringContaining(`:${port}`) });
  expect(await a.system.entity(Basic, 'x').ask.echo(7)).toBe(7);
});
