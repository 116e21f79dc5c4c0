/** All that the cluster needs from NATS: a key to compare and set, and subjects to publish on. */
import { randomUUID } from 'node:crypto';
import {
  backoffMs,
  type ClusterSettings,
  isMissingModule,
  messageOf,
  type ThreadRuntime,
} from '@corecast/core/internal';
import type { Msg, NatsConnection, NodeConnectionOptions } from '@nats-io/transport-node';
import type { MembershipStore } from '../membership/membership.js';
import type { MembershipTable } from '../membership/membership-table.js';
import { type Connection, openConnection } from './connection.js';
import { fileAuthenticator, readText } from './credentials.js';
import { MembershipBucket } from './membership-bucket.js';
import { PermanentError } from './permanent-error.js';

/** The longest that one request may hold up the next attempt. A NATS cluster elects a leader in about this time. */
const MAX_REQUEST_MS = 2000;
const RECONNECT_BACKOFF = { min: 100, max: 200, jitter: 1 };
const TOKEN = /^[\da-f-]{36}$/;

export interface NatsListener {
  receive(recipient: string, batch: Uint8Array): void;
  tableChanged(): void;
  hasToken(token: string): Promise<boolean>;
  warn(what: string): void;
}

export class NatsClient implements MembershipStore {
  /** Leases have a connection of their own, so that no renewal waits behind a flood of messages. */
  readonly #leases: NatsConnection;
  readonly #messages: NatsConnection;
  readonly #connections: readonly Connection[];
  readonly #settings: ClusterSettings;
  readonly #bucket: MembershipBucket;
  #maxPayload: number;

  static async connect(runtime: ThreadRuntime, member: string): Promise<NatsClient> {
    const [{ connect, credsAuthenticator }, { Kvm }, { jetstream, jetstreamManager }] = await loadClients();
    const settings = runtime.settings.cluster;
    const { servers, user, password: pass, token, credentialsFile, tls } = settings.nats;
    const warn = (what: string): void => runtime.reporter.log('warn', {}, `NATS: ${what}`);
    // The client reads these files at each attempt to connect, but would treat a missing one as a transient failure.
    for (const file of Object.values(tls ?? {})) if (file !== undefined) readText(file);
    const timeout = Math.min(MAX_REQUEST_MS, settings.leaseMs / 2);
    const options: NodeConnectionOptions = {
      name: `corecast ${settings.name} ${member}`,
      servers: [...servers],
      user,
      pass,
      token,
      authenticator:
        credentialsFile === undefined ? undefined : fileAuthenticator(credentialsFile, credsAuthenticator, warn),
      tls,
      timeout: MAX_REQUEST_MS,
      maxReconnectAttempts: -1,
      ignoreAuthErrorAbort: true,
      // Two pings unanswered end a connection, so a server that has gone silent is left within the lease.
      pingInterval: Math.max(500, settings.leaseMs / 8),
    };
    const open = async (): Promise<Connection> => {
      let connection: Connection | undefined;
      const reconnectDelayHandler = (): number => reconnectDelayMs(connection?.client);
      connection = await openConnection(() => connect({ ...options, reconnectDelayHandler })).catch(rethrowSanitized);
      return connection;
    };
    const first = await open();
    const leases = first.client;
    try {
      // A leaf server without JetStream may still reach its hub's.
      if (!leases.info?.jetstream) await jetstreamManager(leases, { timeout }).catch(noJetStream);
      const client = jetstream(leases, { timeout });
      return new NatsClient(first, await open(), settings, new MembershipBucket(runtime, client, new Kvm(client)));
    } catch (error) {
      await first.close();
      throw error;
    }
  }

  private constructor(leases: Connection, messages: Connection, settings: ClusterSettings, bucket: MembershipBucket) {
    this.#leases = leases.client;
    this.#messages = messages.client;
    this.#connections = [leases, messages];
    this.#settings = settings;
    this.#bucket = bucket;
    this.#maxPayload = messages.client.info?.max_payload ?? Infinity;
  }

  get maxPayload(): number {
    // The client forgets the limit while it reconnects.
    this.#maxPayload = this.#messages.info?.max_payload ?? this.#maxPayload;
    return this.#maxPayload;
  }

  /** Resolves once the server has the subscriptions, or the connection is lost: the client then renews them. */
  async listen(instance: string, listener: NatsListener): Promise<void> {
    const prefix = this.#subject('to.');
    this.#messages.subscribe(`${prefix}${instance}.*`, {
      callback: (error, message) => {
        if (error) listener.warn(error.message);
        else listener.receive(message.subject.slice(prefix.length), message.data);
      },
    });
    this.#leases.subscribe(this.#subject('roster'), { callback: () => listener.tableChanged() });
    this.#leases.subscribe(this.#subject(`token.${instance}`), {
      callback: (error, request) => void (error || this.#answerTokenRequest(request, listener)),
    });
    void this.#reportStatus(listener);
    await this.flush();
  }

  /** Delivery is not guaranteed: `ReliableLink` sends again what is lost. */
  publish(recipient: string, batch: Uint8Array): void {
    if (!this.#messages.isClosed()) this.#messages.publish(this.#subject(`to.${recipient}`), batch);
  }

  read(): ReturnType<MembershipStore['read']> {
    return this.#bucket.read();
  }

  write(table: MembershipTable, revision: number): Promise<boolean> {
    return this.#bucket.write(table, revision);
  }

  async findsToken(instance: string, token: string): Promise<boolean> {
    // The reply avoids the client's inbox, on which the other member may have no right to publish.
    const options = { noMux: true, reply: this.#subject(`answer.${randomUUID()}`), timeout: this.#settings.leaseMs };
    const answer = (await this.#leases.request(this.#subject(`token.${instance}`), token, options)).string();
    if (answer !== 'true' && answer !== 'false') throw new Error(answer);
    return answer === 'true';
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

  async #answerTokenRequest(request: Msg, listener: NatsListener): Promise<void> {
    if (!TOKEN.test(request.string()) || !request.reply?.startsWith(this.#subject('answer.'))) return;
    const answer = await listener.hasToken(request.string()).then(String, messageOf);
    if (!this.#leases.isClosed()) request.respond(answer);
  }

  async #reportStatus(listener: NatsListener): Promise<void> {
    for await (const status of this.#messages.status()) {
      if (status.type === 'disconnect') listener.warn(`the connection to ${status.server} is lost`);
      else if (status.type === 'error') listener.warn(status.error.message);
    }
  }

  #subject(rest: string): string {
    return `corecast.${this.#settings.name}.${rest}`;
  }
}

/**
 * The client waits this long from its last attempt at a server, by the wall clock. After that clock has been set back
 * it would wait for the whole step.
 */
function reconnectDelayMs(client: NatsConnection | undefined): number {
  const setBack = client?.getServers().some(({ lastConnect }) => lastConnect > Date.now());
  return setBack ? -Infinity : backoffMs(RECONNECT_BACKOFF, 0, Math.random());
}

/** The cause is left out, since the client's errors may hold its options, and those the credentials. */
function rethrowSanitized(error: unknown): never {
  const { name, code } = Object(error) as NodeJS.ErrnoException;
  const permanent =
    /^(Authorization|InvalidArgument|UserAuthenticationExpired|NKeys)Error$/.test(name) ||
    /CERT|SSL|TLS|VERIFY/.test(code ?? '') ||
    /does not support 'tls'/.test(messageOf(error));
  throw permanent ? new PermanentError(messageOf(error)) : new Error(messageOf(error));
}

function noJetStream(error: Error): never {
  throw error.name === 'JetStreamNotEnabled'
    ? new PermanentError('the server has no JetStream. Start it with -js')
    : error;
}

async function loadClients() {
  try {
    // A bundler passes over a missing package only if its import is awaited directly in a `try`.
    return [
      await import('@nats-io/transport-node'),
      await import('@nats-io/kv'),
      await import('@nats-io/jetstream'),
    ] as const;
  } catch (error) {
    if (!isMissingModule(error)) throw error;
    throw new PermanentError(
      'its clients are missing. Run `npm install @nats-io/transport-node @nats-io/kv @nats-io/jetstream`',
    );
  }
}
