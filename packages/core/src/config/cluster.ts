import { hostname } from 'node:os';
import { resolve } from 'node:path';
import type { Entry } from './entry.js';
import { bytes, durationMs, KiB, MiB, text, texts, wholeNumber } from './values.js';

export interface ClusterSettings {
  readonly name: string;
  readonly member: string;
  readonly leaseMs: number;
  readonly joinTimeoutMs: number;
  readonly handOverMs: number;
  readonly maxMessageBytes: number;
  readonly nats: NatsSettings;
}

/** A key that the config leaves empty is undefined here. */
interface NatsSettings {
  /** Each is `host:port` with no credentials, so it is safe to log. */
  readonly servers: readonly string[];
  readonly replicas: number | undefined;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly token: string | undefined;
  readonly credentialsFile: string | undefined;
  readonly tls: Readonly<Record<'caFile' | 'certFile' | 'keyFile', string | undefined>> | undefined;
}

export function readCluster(block: Entry, cwd: string): ClusterSettings {
  // The cluster's name is part of NATS subjects, and the member's name is part of actors' paths.
  const name = textMatching(block.child('name'), /^[\w-]{1,63}$/, 'up to 63 letters, digits, - and _');
  const member = textMatching(
    block.child('member'),
    /^(\w[\w.-]{0,252})?$/,
    'up to 253 letters, digits, dots, - and _',
  );
  return {
    name,
    member: member || generateMemberName(),
    leaseMs: durationMs(block.child('lease'), { min: 500 }),
    joinTimeoutMs: durationMs(block.child('join-timeout')),
    handOverMs: durationMs(block.child('hand-over-timeout')),
    maxMessageBytes: bytes(block.child('max-message-size'), { min: KiB, max: 256 * MiB }),
    nats: readNats(block.child('nats'), cwd),
  };
}

function readNats(block: Entry, cwd: string): NatsSettings {
  const optional = (entry: Entry): string | undefined => text(entry, 'a text in quotes') || undefined;
  const file = (entry: Entry): string | undefined => optional(entry) && resolve(cwd, optional(entry)!);
  const urls = readServers(block.child('servers'));
  const [caFile, certFile, keyFile] = ['ca-file', 'cert-file', 'key-file'].map((key) =>
    file(block.child('tls').child(key)),
  );
  const secure = urls.some(({ protocol }) => protocol === 'tls:') || (caFile ?? certFile ?? keyFile) !== undefined;
  const [user, password, token] = ['user', 'password', 'token'].map((key) => optional(block.child(key)));
  const credentialsFile = file(block.child('credentials-file'));
  if ([user ?? password, token, credentialsFile].filter(Boolean).length > 1) {
    throw block.error('expected only one of: a user and a password, a token, and a credentials-file');
  }
  return {
    servers: urls.map(({ host }) => host),
    replicas: wholeNumber(block.child('replicas'), { min: 1, max: 5, or: { auto: undefined } }),
    user,
    password,
    token,
    credentialsFile,
    tls: secure ? { caFile, certFile, keyFile } : undefined,
  };
}

/** Accepts a comma-separated string too, for environment variables. A URL may hold a password, so no error shows it. */
function readServers(entry: Entry): URL[] {
  const what = 'a list of URLs, such as ["nats://127.0.0.1:4222"]';
  const written = entry.type === 'string' ? text(entry, what).split(',') : texts(entry, what);
  const urls = written
    .map((each) => each.trim())
    .map((each) => URL.parse(each.includes('://') ? each : `nats://${each}`));
  const usable = (url: URL | null): url is URL => url !== null && /^(nats|tls):$/.test(url.protocol) && url.host !== '';
  if (urls.length === 0 || !urls.every(usable)) throw entry.error(`expected ${what}`);
  if (urls.some(({ username, password }) => username || password)) {
    throw entry.error('a URL may not hold credentials; set user and password, or token, beside this key');
  }
  return urls;
}

function generateMemberName(): string {
  const host = hostname().replace(/^\W|[^\w.-]/g, '_');
  return `${host}-${Math.random().toString(36).slice(2, 8)}`;
}

function textMatching(entry: Entry, pattern: RegExp, what: string): string {
  const value = text(entry, what);
  if (!pattern.test(value)) throw entry.expected(what);
  return value;
}
