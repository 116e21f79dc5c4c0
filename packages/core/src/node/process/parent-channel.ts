/** Node's own channel to the relay, as the main thread of a child process uses it. */
import type { Exit } from '../../system/environment.js';
import type { FromChild } from './process-data.js';
import { killGroup } from './process-group.js';

/** A failure to send means that the parent has gone, which `disconnect` reports. */
export function tellRelay(message: FromChild, onSent: () => void = () => {}): void {
  process.send!(message, undefined, undefined, onSent);
}

/** Tells the relay why, and does not wait for it: memory may be filling up meanwhile. */
export function endProcess(exit: Exit): void {
  tellRelay({ kind: 'exit', exit }, killOwnGroup);
}

export function killOwnGroup(): void {
  killGroup(process.pid);
}
