import type { RunningActor } from '../../dispatch/heartbeat.js';
import { actorId, pathOf } from '../../protocol/address.js';
import { type Method, STARTING } from '../../protocol/method.js';
import type { Relayed } from '../../runtime/shared-memory.js';
import type { RunningHandler } from '../../system/environment.js';
import { HeartbeatWriter } from '../heartbeat.js';
import type { RelayHost } from './relay-api.js';

export type Report = Relayed<RelayHost>['post'];

/**
 * A crash takes the heartbeat with it. So the relay is told of each start, since one that crashes would otherwise be tried
 * for ever. It is not told of other handlers, which would cost each message two writes to the socket.
 */
export class ReportingHeartbeat extends HeartbeatWriter {
  readonly #report: Report;
  readonly #awaitingStarts = new Set<number>();
  /** How many calls are on the stack, from the outermost start on. */
  #depthInStart = 0;

  constructor(buffer: SharedArrayBuffer, report: Report) {
    super(buffer);
    this.#report = report;
  }

  override enter(actor: RunningActor, method: Method): number {
    if (this.#depthInStart > 0) {
      this.#depthInStart++;
    } else if (method === STARTING) {
      this.#depthInStart = 1;
      this.#report('setStarting', [startOf(actor)]);
    }
    return super.enter(actor, method);
  }

  override leave(previous: number): void {
    super.leave(previous);
    if (this.#depthInStart > 0 && --this.#depthInStart === 0) this.#report('setStarting', []);
  }

  override begin(actor: RunningActor, method: Method): number {
    const token = super.begin(actor, method);
    // The token is 0 if the heartbeat lists no more.
    if (method === STARTING && token !== 0) {
      this.#awaitingStarts.add(token);
      this.#report('beginStart', token, startOf(actor));
    }
    return token;
  }

  override end(token: number): void {
    super.end(token);
    if (this.#awaitingStarts.delete(token)) this.#report('endStart', token);
  }
}

function startOf({ spec, serial }: RunningActor): RunningHandler {
  const id = actorId(spec.props.creator, serial);
  return { id, actor: pathOf(spec.basePath, serial), method: STARTING.name, starting: true };
}
