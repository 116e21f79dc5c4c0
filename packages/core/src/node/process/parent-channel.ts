/** Node's own channel to the relay, as the main thread of a child process uses it. The process lives no longer than it. */
import { messageOf } from '../../base/errors.js';
import type { Exit } from '../../system/environment.js';
import { killGroup } from '../kill-group.js';
import { packExit } from '../packed-exit.js';
import type { FromChild, ProcessData, Start, ToChild } from './process-data.js';

/** @param onStart returns the function that takes the further messages */
export function listenToRelay(onStart: (data: ProcessData) => (message: ToChild) => void): void {
  // The channel closes however the parent ends.
  process.on('disconnect', killOwnGroup);
  if (!process.connected) killOwnGroup();
  // Node's own exit would wait for a thread that is stuck, and leave behind what the actors have started.
  process.on('uncaughtException', (cause) =>
    endProcess({ reason: 'error', how: `died of an error: ${messageOf(cause)}`, cause, runningHandlers: [] }),
  );
  // A preloaded module may be listening.
  process.removeAllListeners('message');
  process.once('message', ({ data }: Start) => process.on('message', onStart(data)));
  tellRelay({ kind: 'listening' });
}

/** A failure to send means that the parent has gone, which `disconnect` reports. */
export function tellRelay(message: FromChild, onSent: () => void = () => {}): void {
  process.send!(message, undefined, undefined, onSent);
}

/** Tells the relay why, and does not wait for it: memory may be filling up meanwhile. */
export function endProcess(exit: Exit): void {
  tellRelay({ kind: 'exit', exit: packExit(exit) }, killOwnGroup);
}

function killOwnGroup(): void {
  killGroup(process.pid);
}
