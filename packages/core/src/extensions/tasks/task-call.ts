/**
 * Progress, log lines and cancellation between a task and its runner.
 *
 * Each task thread has a port and one word of shared memory. The runner resets the word before each task. The task sets it
 * when it first looks for a cancellation, and only such a task is given a moment to end before its thread is killed.
 *
 *   RUNNING ── the task looks ──► LOOKING ── the asker gives up ──► CANCELLED
 */

import type { MessagePort } from 'node:worker_threads';
import type { Call } from '../../api/current-call.js';
import { createLog, type Log } from '../../api/log.js';
import { type ContextValues, currentContextValues } from '../../base/context-values.js';
import { CorecastError } from '../../base/errors.js';
import type { OutputChannel } from '../../base/output.js';
import { sendRefusal } from '../../messaging/refusals.js';
import type { LogLevel } from '../../protocol/control.js';
import { type EncodedMessage, type TaskCodec, transferListOf } from './task-codec.js';

export const RUNNING = 0;
export const LOOKING = 1;
export const CANCELLED = 2;

export interface CallChannel {
  /** Carries each `TaskReport` to the runner, and an empty message to the task when it is cancelled. */
  readonly port: MessagePort;
  readonly state: Int32Array;
}

export interface TaskLogLine {
  readonly level: LogLevel;
  readonly message: string;
  readonly fields: EncodedMessage;
  readonly contextValues: ContextValues | undefined;
}

export type TaskReport = { readonly progress: EncodedMessage } | TaskLogLine;

/** The first call to a thread. It carries what `workerData` cannot, since piscina transfers nothing with that. */
export interface ThreadSetup {
  readonly output: OutputChannel;
  readonly channel: CallChannel;
}

export interface Task {
  readonly name: string;
  readonly args: EncodedMessage;
  readonly reportsProgress: boolean;
  /** Whether the stats want it measured. */
  readonly isSample: boolean;
  readonly contextValues: ContextValues | undefined;
}

/** What `currentCall` gives in a task. */
export class TaskCall implements Call {
  readonly #name: string;
  readonly #channel: CallChannel;
  readonly #codec: TaskCodec;
  readonly #reportsProgress: boolean;
  #abortController: AbortController | undefined;
  /** Work that outlasts the task must not be taken for the next task's, so it sees the state that this one ended in. */
  #hasEnded = false;
  #endedCancelled = false;

  constructor(name: string, channel: CallChannel, codec: TaskCodec, reportsProgress: boolean) {
    this.#name = name;
    this.#channel = channel;
    this.#codec = codec;
    this.#reportsProgress = reportsProgress;
  }

  readonly progress = (value: unknown): void => {
    if (!this.#reportsProgress || this.#hasEnded) return;
    try {
      const message = this.#codec.encode([value]);
      this.#channel.port.postMessage({ progress: message } satisfies TaskReport, transferListOf(message));
    } catch (error) {
      throw sendRefusal(`The task ${this.#name}() cannot send its progress`, 'reply', error);
    }
  };

  readonly throwIfCancelled = (): void => {
    if (this.#isCancelled()) throw this.#cancellation();
  };

  /** The runner adds its path, and drops the levels that are off. */
  get log(): Log {
    return createLog(
      '',
      () => true,
      (level, record, message) => {
        const fields = this.#codec.encode([this.#codec.codec.thrown(record)]);
        const line: TaskLogLine = { level, message, fields, contextValues: currentContextValues() };
        this.#channel.port.postMessage(line, transferListOf(fields));
      },
    );
  }

  get signal(): AbortSignal {
    if (this.#abortController === undefined) {
      this.#abortController = new AbortController();
      if (!this.#hasEnded) this.#channel.port.on('message', this.#abortIfCancelled);
      this.#abortIfCancelled();
    }
    return this.#abortController.signal;
  }

  end(): void {
    this.#hasEnded = true;
    this.#endedCancelled = Atomics.load(this.#channel.state, 0) === CANCELLED;
    this.#channel.port.off('message', this.#abortIfCancelled);
    this.#abortIfCancelled();
  }

  readonly #abortIfCancelled = (): void => {
    if (this.#isCancelled()) this.#abortController?.abort(this.#cancellation());
  };

  #isCancelled(): boolean {
    if (this.#hasEnded) return this.#endedCancelled;
    const state = Atomics.load(this.#channel.state, 0);
    if (state === RUNNING) Atomics.store(this.#channel.state, 0, LOOKING);
    return state === CANCELLED;
  }

  #cancellation(): Error {
    return new CorecastError('CANCELLED', `Nobody waits for the task ${this.#name}() any more`);
  }
}
