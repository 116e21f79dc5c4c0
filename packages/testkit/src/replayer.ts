import { posix } from 'node:path';
import { ActorInitError, oneForOne, type Ref, type SupervisorStrategy } from '@corecast/core';
import {
  type ActorCell,
  type ActorRef,
  type ActorSystemImpl,
  cancelSelfMessage,
  Entities,
  type Envelope,
  entityAbove,
  MAIN_SLOT,
  type MessageFilter,
  type MessageLine,
  messageOf,
  Scope,
  type StartLine,
  slotOf,
} from '@corecast/core/internal';
import { Receipt } from '@corecast/persistence/internal';
import type { Class } from '@corecast/wire';
import type { Probe } from './probe.js';
import type { ProbeActor } from './probe-actor.js';
import { decodeArgs, type Recording, type RecordingLine } from './recording-file.js';
import type { Replay, ReplayOptions, Step } from './replay.js';

/** What a replay needs of its kit. */
export interface ReplayHost {
  readonly impl: ActorSystemImpl;
  probe(strategy: SupervisorStrategy): ProbeActor;
  addFilter(filter: MessageFilter): void;
  advance(ms: number): Promise<void>;
  restart(ref: Ref): Promise<void>;
}

/** The recording says when to restart, so the stand-in parent always resumes. */
const RESUME = oneForOne({ decide: (error) => (error instanceof ActorInitError ? 'stop' : 'resume') });

type Verb = Record<string, (...args: unknown[]) => unknown>;

export class Replayer implements Replay {
  readonly #host: ReplayHost;
  readonly #type: unknown;
  readonly #lines: Iterator<RecordingLine>;
  readonly #classes: readonly Class[];
  readonly #probes = new Map<string, ProbeActor>();
  #ref: ActorRef | undefined;
  #recordedPath = '';
  #lastAt: number | undefined;
  #failure: { readonly error: unknown } | undefined;

  static async start(
    host: ReplayHost,
    type: unknown,
    [start, ...rest]: Recording,
    options: ReplayOptions,
  ): Promise<Replayer> {
    const replayer = new Replayer(host, type, rest, options);
    await replayer.#start(start);
    return replayer;
  }

  private constructor(host: ReplayHost, type: unknown, lines: RecordingLine[], { classes = [] }: ReplayOptions) {
    this.#host = host;
    this.#type = type;
    this.#lines = lines.values();
    // The option's public type also admits a class with a private constructor.
    this.#classes = classes as readonly Class[];
    host.addFilter((actor, envelope) => {
      if (actor !== this.#ref?.path || isDelivered(envelope)) return true;
      cancelSelfMessage(envelope);
      return false;
    });
    host.impl.runtime.events.subscribe('failure', (event) => {
      const { actor, error } = event as { actor: Ref; error: unknown };
      if (actor.id === this.#ref?.id) this.#failure = { error };
    });
  }

  get ref(): Ref {
    return this.#ref!;
  }

  probe<Other>(path: string): Probe<Other> {
    return this.#probeAt(path) as Probe as Probe<Other>;
  }

  async step(): Promise<Step | undefined> {
    for (let next = this.#lines.next(); !next.done; next = this.#lines.next()) {
      const line = next.value;
      const step = 'recording' in line ? await this.#start(line) : await this.#send(line);
      if (step !== undefined) return step;
    }
    return undefined;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Step> {
    for (let step = await this.step(); step !== undefined; step = await this.step()) yield step;
  }

  async #start(line: RecordingLine & StartLine): Promise<undefined> {
    const { impl, advance, restart } = this.#host;
    const { runtime } = impl;
    await this.#waitFor(line);
    if (this.#ref !== undefined && line.restart) {
      await restart(this.#ref);
    } else {
      await this.#stop();
      this.#recordedPath = line.actor;
      const args = this.#argsOf(line);
      const entity = line.actor.split('/').length === 5 ? entityAbove(line.actor) : undefined;
      const parent = (): Scope =>
        new Scope(runtime, runtime.directory.find(this.#probeAt(posix.dirname(line.actor)).ref.address) as ActorCell);
      // A persistent actor may need its name. A generated one cannot be chosen.
      const name = posix.basename(line.actor).replace(/^\$.*/, '') || undefined;
      this.#ref = entity
        ? runtime.extensions.get(Entities).refs.of(this.#type, entity.id)
        : parent().spawn(this.#type, { name, args });
      // This activates an entity. A failure arrives as an event.
      impl.scope.ready(this.#ref).catch(() => {});
      await advance(0);
    }
    if (this.#failure?.error instanceof ActorInitError) throw this.#failure.error;
  }

  /** The actor's handler may await an answer that the test has not given, and is then dropped. */
  async #stop(): Promise<void> {
    const { impl, advance } = this.#host;
    if (this.#ref === undefined) return;
    let stopped = false;
    void impl.scope.stop(this.#ref).then(() => {
      stopped = true;
    });
    await advance(0);
    while (!stopped) await advance(impl.runtime.settings.stopTimeoutMs);
    this.#ref = undefined;
  }

  async #send(line: RecordingLine & MessageLine): Promise<Step | undefined> {
    const { verb, method, sender, at } = line;
    await this.#waitFor(line);
    if (this.#isStored(line)) return undefined;
    const args = this.#argsOf(line);
    const ref = this.#ref!.with({ timeout: Infinity });
    const result = (ref[verb] as Verb)[method]!(...args);
    const reply =
      verb === 'stream'
        ? (result as AsyncIterator<unknown>).next().then(({ value }) => value)
        : (result as Step['reply']);
    reply?.catch(() => {});
    await this.#host.advance(0);
    return { method, args, sender, at, reply, error: this.#failure?.error };
  }

  /** Such a line stands for a row of the recorded run's store. The kit's journal sends the rows of the kit's store. */
  #isStored(line: RecordingLine & MessageLine): boolean {
    if (line.verb !== 'ask') return false;
    try {
      // The program's classes are left out, since one of them may have the same name.
      const [first] = decodeArgs(line, [Receipt], () => ({}));
      return first instanceof Receipt && first.method === line.method;
    } catch {
      return false;
    }
  }

  /** Lets the recorded time pass. The recorded clock may have jumped back. */
  async #waitFor({ at }: RecordingLine): Promise<void> {
    await this.#host.advance(Math.max(0, at - (this.#lastAt ?? at)));
    this.#lastAt = at;
    this.#failure = undefined;
  }

  #argsOf(line: RecordingLine): unknown[] {
    const refTo = (path: string) => (path === this.#recordedPath && this.#ref) || this.#probeAt(path).ref;
    try {
      return decodeArgs(line, this.#classes, refTo);
    } catch (cause) {
      throw new Error(`${line.location} cannot be replayed: ${messageOf(cause)}`, { cause });
    }
  }

  #probeAt(path: string): ProbeActor {
    if (!this.#probes.has(path)) this.#probes.set(path, this.#host.probe(RESUME));
    return this.#probes.get(path)!;
  }
}

/** Drops ticks, and what the actor or its children send it: they are in the recording, and must not arrive twice. */
function isDelivered({ headers, self, args, method }: Envelope): boolean {
  const { trace } = headers!;
  if (self !== undefined) return self.run !== undefined;
  const fromTest = slotOf(trace!.thread) === MAIN_SLOT && trace!.sender === undefined;
  return fromTest || method.isSystem || args[0] instanceof Receipt;
}
