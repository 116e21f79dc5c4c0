import { Entities } from '../extensions/entities/entities.js';
import { createEntityTypes } from '../extensions/entities/entity-types.js';
import { ReceptionistClient } from '../extensions/receptionist/receptionist-client.js';
import { Recycling } from '../extensions/recycling/recycling.js';
import { createClusterState } from '../extensions/remoting/cluster-state.js';
import { Remoting } from '../extensions/remoting/remoting.js';
import { Routing } from '../extensions/routing/routing.js';
import { Tasks } from '../extensions/tasks/tasks.js';
import type { Propagation } from '../extensions/telemetry/propagation.js';
import { Telemetry } from '../extensions/telemetry/telemetry.js';
import { stopRef } from '../runtime/lifecycle.js';
import type { Platform, SharedState, ThreadInit } from '../runtime/platform.js';
import { ThreadRuntime } from '../runtime/thread-runtime.js';
import { createCellContext } from './cell-context.js';

/** The kernel's shared state, and that of the extensions. */
export interface SystemState extends SharedState {
  readonly buffers: ExtensionBuffers;
  /** Each real thread has its own instance. It is undefined if `context-propagation` is off. */
  readonly propagation: Propagation | undefined;
}

interface SystemThreadInit extends ThreadInit {
  /** The buffer of the thread's `ThreadMeters`. */
  readonly meters: SharedArrayBuffer;
}

export type ExtensionBuffers = ReturnType<typeof createExtensionBuffers>;

export function createExtensionBuffers() {
  return { cluster: createClusterState(), entityTypes: createEntityTypes() };
}

/** Builds one thread's kernel and installs the extensions. Each may use those that come before it. */
export function createThreadRuntime(shared: SystemState, init: SystemThreadInit, platform: Platform): ThreadRuntime {
  const runtime = new ThreadRuntime(shared, init, platform, createCellContext);
  const { extensions } = runtime;
  runtime.messenger.stopOwned = (ref) => stopRef(runtime, ref, false);
  extensions.add(new Telemetry(runtime, init.meters, shared.propagation));
  extensions.add(new ReceptionistClient(runtime));
  extensions.add(new Routing(runtime));
  extensions.add(new Tasks(runtime));
  extensions.add(new Remoting(runtime, shared.buffers.cluster));
  extensions.add(new Entities(runtime, shared.buffers.entityTypes));
  extensions.add(new Recycling(runtime, init.meters));
  return runtime;
}
