import type { ChildProcess } from 'node:child_process';
import { type Exit, failedToStart, type RunningHandler } from '../../system/environment.js';
import type { RelayHost } from './relay-api.js';

/** An operator or the kernel sends these, whatever the process is running. */
const OUTSIDE_SIGNALS: readonly unknown[] = ['SIGKILL', 'SIGTERM', 'SIGINT', 'SIGHUP'];

/** What a relay has learnt before the death of its child process, and the exit that follows from it. */
export class ExitEvidence implements Omit<RelayHost, 'print'> {
  /** Whether the kernel has run in the child. */
  hasStarted = false;
  #cause: Exit | undefined;
  #onStack: readonly RunningHandler[] = [];
  readonly #awaitingStarts = new Map<number, RunningHandler>();
  readonly #onStarted: () => void;

  constructor(onStarted: () => void) {
    this.#onStarted = onStarted;
  }

  setStarting(handlers: readonly RunningHandler[]): void {
    if (!this.hasStarted) this.#onStarted();
    this.hasStarted = true;
    this.#onStack = handlers;
  }

  beginStart(token: number, handler: RunningHandler): void {
    this.#awaitingStarts.set(token, handler);
  }

  endStart(token: number): void {
    this.#awaitingStarts.delete(token);
  }

  aborting(handlers: readonly RunningHandler[]): void {
    this.#cause ??= { reason: 'exit', how: 'called process.abort()', runningHandlers: handlers };
  }

  /** The process is about to be killed for this. The first cause counts. */
  setCause(cause: Exit): void {
    this.#cause ??= cause;
  }

  exitOf({ exitCode, signalCode }: ChildProcess): Exit {
    const status = signalCode === null ? { exitCode: exitCode! } : { signal: signalCode };
    // If the thread has exited, its own code counts.
    if (this.#cause !== undefined) return { ...this.#cause, status: this.#cause.status ?? status };

    const how = signalCode === null ? `exited with code ${exitCode}` : `was ended by ${signalCode}`;
    const isFromOutside = OUTSIDE_SIGNALS.includes(signalCode);
    // A start that has failed is not tried again. But one that was only interrupted may well succeed.
    if (!this.hasStarted && !isFromOutside) return failedToStart({ reason: 'exit', how, status });

    // While a start awaits, any other handler may be running.
    const isOnStack = this.#onStack.length > 0;
    const runningHandlers = isOnStack ? this.#onStack : [...this.#awaitingStarts.values()];
    return { reason: 'exit', how, status, runningHandlers, isUncertain: isFromOutside || !isOnStack };
  }
}
