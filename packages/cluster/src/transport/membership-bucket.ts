/**
 * Stores the membership table as the one key of a JetStream bucket.
 *
 * A write names the last sequence of the bucket's whole stream, besides the key's revision. Before 2.9.21 a replicated
 * bucket checks a revision only before it orders the writes, so that several can win; every replica checks the stream's
 * sequence as it applies them. The revision stays, so that most losers are refused before they are replicated.
 */
import { messageOf, type ThreadRuntime } from '@corecast/core/internal';
import type { JetStreamClient } from '@nats-io/jetstream';
import type { KV, Kvm } from '@nats-io/kv';
import type { MembershipStore } from '../membership/membership.js';
import { type MembershipTable, parseTable } from '../membership/membership-table.js';
import { PermanentError } from './permanent-error.js';

const KEY = 'roster';
// JetStream's error codes.
const STREAM_NOT_FOUND = 10_059;
const WRONG_REVISION = [10_071, 10_164];
const NOT_CLUSTERED = 10_074;
const TOO_FEW_SERVERS = [10_005, 10_023];
/**
 * The fewest replicas that survive the loss of a server. Two would fail with either server, and one only with its own.
 */
const REPLICAS = 3;
/** How long to wait for a third server, since servers that start together are not ready together. A guess. */
const THIRD_SERVER_MS = 3000;

export class MembershipBucket {
  readonly #runtime: ThreadRuntime;
  readonly #client: JetStreamClient;
  readonly #buckets: Kvm;
  readonly #name: string;
  #bucket: KV | undefined;
  /** The stream's last sequence, as of the last read. */
  #sequence = 0;
  /** The revision of the last write, if that was refused. */
  #refusedRevision: number | undefined;
  #tooFewSince: number | undefined;

  constructor(runtime: ThreadRuntime, client: JetStreamClient, buckets: Kvm) {
    this.#runtime = runtime;
    this.#client = client;
    this.#buckets = buckets;
    this.#name = `corecast_${runtime.settings.cluster.name}`;
  }

  async read(): ReturnType<MembershipStore['read']> {
    this.#bucket ??= await this.#open();
    const entry = await this.#get(this.#bucket).catch((error) => {
      if (error?.code === STREAM_NOT_FOUND) this.#bucket = undefined;
      throw error;
    });
    if (entry?.operation !== 'PUT') return { table: undefined, revision: entry?.revision ?? 0 };
    try {
      return { table: parseTable(entry.string()), revision: entry.revision };
    } catch (error) {
      throw new PermanentError(`the membership table in the bucket ${this.#name} cannot be used: ${messageOf(error)}`);
    }
  }

  /** @param revision the revision that the last `read` returned */
  async write(table: MembershipTable, revision: number): Promise<boolean> {
    const expect = { lastSubjectSequence: revision, lastSequence: this.#sequence };
    try {
      await this.#client.publish(`$KV.${this.#name}.${KEY}`, JSON.stringify(table), { expect });
      this.#refusedRevision = undefined;
      return true;
    } catch (error) {
      if (!WRONG_REVISION.includes((error as { code: number }).code)) throw error;
      this.#refusedRevision = revision;
      return false;
    }
  }

  async #get(bucket: KV): ReturnType<KV['get']> {
    let entry = await bucket.get(KEY);
    let sequence = 0;
    // The stream has moved on without the key: it has been purged, or someone has written another key.
    if ((entry?.revision ?? 0) === this.#refusedRevision) {
      sequence = (await bucket.status()).streamInfo.state.last_seq;
      entry = await bucket.get(KEY);
    }
    this.#sequence = Math.max(sequence, entry?.revision ?? 0);
    return entry;
  }

  /** A server does not say how many others have JetStream, so `auto` asks for three and learns from the refusal. */
  async #open(): Promise<KV> {
    const { clock, reporter, settings } = this.#runtime;
    const { nats, joinTimeoutMs } = settings.cluster;
    if (nats.replicas !== undefined) return this.#create(nats.replicas);
    try {
      return await this.#create(REPLICAS);
    } catch (error) {
      const { code } = error as { code: number };
      if (code === NOT_CLUSTERED) return this.#create(1);
      if (!TOO_FEW_SERVERS.includes(code)) throw error;
      const what = `NATS cannot keep ${REPLICAS} replicas of the bucket ${this.#name}`;
      this.#tooFewSince ??= clock.now();
      const waited = clock.now() - this.#tooFewSince >= Math.min(THIRD_SERVER_MS, joinTimeoutMs / 4);
      // If the config lists three servers, one is only down. A bucket keeps the replica count that it is made with.
      if (!waited || nats.servers.length >= REPLICAS) {
        throw new Error(`${what}: ${messageOf(error)}. Start its other servers, or set corecast.cluster.nats.replicas`);
      }
      const bucket = await this.#create(1);
      reporter.log('warn', {}, `${what}, so it has one: the cluster stops while that server is down`);
      return bucket;
    }
  }

  /** Creates the bucket, or opens an existing one as it is. */
  #create(replicas: number): Promise<KV> {
    // A direct read may come from a replica that is behind.
    return this.#buckets.create(this.#name, { history: 1, replicas, allow_direct: false });
  }
}
