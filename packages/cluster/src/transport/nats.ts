/** All that the cluster asks of NATS: a key to compare and set, and subjects to publish on. */
import { readFile } from 'node:fs/promises';
import { CorecastError } from '@corecast/core';
import { type ClusterSettings, messageOf } from '@corecast/core/remote';
import type { KV } from '@nats-io/kv';
import type { Authenticator, NatsConnection, NodeConnectionOptions } from '@nats-io/transport-node';
import type { RosterStore } from '../membership/membership.js';
import { parseRoster, type Roster } from '../membership/roster.js';
import { type Connection, openConnection } from './connection.js';

const KEY = 'roster';
// JetStream's error codes.
const STREAM_NOT_FOUND = 10_059;
const WRONG_REVISION = [10_071, 10_164];
/** The longest that one request may hold up the next attempt. A NATS cluster elects a leader in about this time. */
const MAX_REQUEST_MS = 2000;
const RECONNECT_MS = 100;

export interface NatsListener {
  receive(recipient: string, batch: Uint8Array): void;
  rosterChanged(): void;
  trouble(what: string): void;
}

/** A failure that another attempt would not mend. */
export class Unworkable extends CorecastError {
  constructor(message: string) {
    super('CLUSTER_JOIN', message);
  }
}

export class Nats implements RosterStore {
  /** Two, so that no renewal waits behind a flood of messages. */
  readonly #leases: NatsConnection;
  readonly #messages: NatsConnection;
  readonly #connections: readonly Connection[];
  readonly #name: string;
  readonly #openBucket: () => Promise<KV>;
  #bucket: KV | undefined;
  #maxPayload: number;

  static async connect(settings: ClusterSettings, member: string): Promise<Nats> {
    const [{ connect, credsAuthenticator }, { Kvm }, { jetstream }] = await loadClients();
    const { servers, user, password: pass, token, credentialsFile, tls, replicas } = settings.nats;
    const read = (file: string | undefined): Promise<Buffer> | undefined =>
      file === undefined
        ? undefined
        : readFile(file).catch((error) => Promise.reject(new Unworkable(messageOf(error))));
    const [credentials, ca, cert, key] = await Promise.all(
      [credentialsFile, tls?.caFile, tls?.certFile, tls?.keyFile].map(read),
    );
    const timeout = Math.min(MAX_REQUEST_MS, settings.leaseMs / 2);
    const options: NodeConnectionOptions = {
      name: `corecast ${settings.name} ${member}`,
      servers: [...servers],
      user,
      pass,
      token,
      authenticator: credentials && authenticatorOf(credentialsFile!, credentials, credsAuthenticator),
      tls: tls && { ca: ca?.toString(), cert: cert?.toString(), key: key?.toString() },
      timeout: MAX_REQUEST_MS,
      maxReconnectAttempts: -1,
      reconnectTimeWait: RECONNECT_MS,
      ignoreAuthErrorAbort: true,
      // Two pings unanswered end a connection, so a server that has gone silent is left within the lease.
      pingInterval: Math.max(500, settings.leaseMs / 8),
    };
    const open = (): Promise<Connection> => openConnection(() => connect(options)).catch(refusal);
    const first = await open();
    const leases = first.client;
    try {
      if (!leases.info?.jetstream) throw new Unworkable('the server has no JetStream. Start it with -js');
      const kvm = new Kvm(jetstream(leases, { timeout }));
      // A direct read may come from a replica that is behind.
      const bucket = { history: 1, replicas: replicas ?? (leases.info.cluster ? 3 : 1), allow_direct: false };
      return new Nats(first, await open(), settings.name, () => kvm.create(`corecast_${settings.name}`, bucket));
    } catch (error) {
      await first.close();
      throw error;
    }
  }

  private constructor(leases: Connection, messages: Connection, name: string, openBucket: () => Promise<KV>) {
    this.#leases = leases.client;
    this.#messages = messages.client;
    this.#connections = [leases, messages];
    this.#name = name;
    this.#openBucket = openBucket;
    this.#maxPayload = messages.client.info?.max_payload ?? Infinity;
  }

  get maxPayload(): number {
    // The client forgets it while it reconnects.
    this.#maxPayload = this.#messages.info?.max_payload ?? this.#maxPayload;
    return this.#maxPayload;
  }

  /** Resolves once the server has the subscriptions, or the connection is lost: the client then renews them. */
  async listen(instance: string, listener: NatsListener): Promise<void> {
    const prefix = this.#subject('to.');
    this.#messages.subscribe(`${prefix}${instance}.*`, {
      callback: (error, message) => {
        if (error) listener.trouble(error.message);
        else listener.receive(message.subject.slice(prefix.length), message.data);
      },
    });
    this.#leases.subscribe(this.#subject('roster'), { callback: () => listener.rosterChanged() });
    void this.#follow(listener);
    await this.flush();
  }

  /** It may be lost. */
  publish(recipient: string, batch: Uint8Array): void {
    if (!this.#messages.isClosed()) this.#messages.publish(this.#subject(`to.${recipient}`), batch);
  }

  async read(): ReturnType<RosterStore['read']> {
    this.#bucket ??= await this.#openBucket();
    const entry = await this.#bucket.get(KEY).catch((error) => {
      if (error?.code === STREAM_NOT_FOUND) this.#bucket = undefined;
      throw error;
    });
    if (entry?.operation !== 'PUT') return { roster: undefined, revision: entry?.revision ?? 0 };
    try {
      return { roster: parseRoster(entry.string()), revision: entry.revision };
    } catch (error) {
      throw new Unworkable(`the roster in the bucket corecast_${this.#name} cannot be used: ${messageOf(error)}`);
    }
  }

  async write(roster: Roster, revision: number): Promise<boolean> {
    try {
      await this.#bucket!.put(KEY, JSON.stringify(roster), { previousSeq: revision });
      return true;
    } catch (error) {
      if (WRONG_REVISION.includes((error as { code: number }).code)) return false;
      throw error;
    }
  }

  announce(): void {
    this.#leases.publish(this.#subject('roster'));
  }

  /** Resolves once the server has what has been published, and never if it cannot be reached. */
  flush(): Promise<unknown> {
    return Promise.allSettled([this.#messages.flush(), this.#leases.flush()]);
  }

  async close(): Promise<void> {
    await Promise.all(this.#connections.map((each) => each.close()));
  }

  async #follow(listener: NatsListener): Promise<void> {
    for await (const status of this.#messages.status()) {
      if (status.type === 'disconnect') listener.trouble(`the connection to ${status.server} is lost`);
      else if (status.type === 'error') listener.trouble(status.error.message);
    }
  }

  #subject(rest: string): string {
    return `corecast.${this.#name}.${rest}`;
  }
}

/** The cause is left out, since the client's errors may hold its options, and those the credentials. */
function refusal(error: unknown): never {
  const { name, code } = Object(error) as NodeJS.ErrnoException;
  const lasting =
    /^(Authorization|InvalidArgument|UserAuthenticationExpired|NKeys)Error$/.test(name) ||
    /CERT|SSL|TLS|VERIFY/.test(code ?? '') ||
    /does not support 'tls'/.test(messageOf(error));
  throw lasting ? new Unworkable(messageOf(error)) : new Error(messageOf(error));
}

/** The client would parse the file at each attempt to connect, and takes no Windows line endings. */
function authenticatorOf(file: string, bytes: Buffer, make: (credentials: Uint8Array) => Authenticator): Authenticator {
  const authenticator = make(Buffer.from(new TextDecoder().decode(bytes).replaceAll('\r', '')));
  try {
    authenticator();
    return authenticator;
  } catch {
    throw new Unworkable(`${file} is not a NATS credentials file`);
  }
}

async function loadClients() {
  try {
    return await Promise.all([import('@nats-io/transport-node'), import('@nats-io/kv'), import('@nats-io/jetstream')]);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new Unworkable(
      'its clients are missing. Run `npm install @nats-io/transport-node @nats-io/kv @nats-io/jetstream`',
    );
  }
}
