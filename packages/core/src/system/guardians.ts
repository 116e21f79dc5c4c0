import type { ActorCell } from '../actor/actor-cell.js';
import { Actor } from '../api/actor.js';
import { oneForOne, SupervisorStrategy } from '../api/strategy.js';
import { ActorInitError, messageOf } from '../base/errors.js';
import type { GuardianStrategy } from '../config/index.js';
import { ReceptionistActor } from '../extensions/receptionist/receptionist-actor.js';
import { ROOT } from '../protocol/address.js';
import type { ModuleLoader } from '../protocol/module-loader.js';
import { type Constructor, Props } from '../protocol/props.js';
import { SpawnRequest } from '../runtime/spawn-request.js';
import type { ThreadRuntime } from '../runtime/thread-runtime.js';

export async function loadGuardianStrategy(
  configured: GuardianStrategy,
  loader: ModuleLoader,
): Promise<SupervisorStrategy> {
  if ('directive' in configured) {
    const { directive } = configured;
    // Resuming or restarting an actor that cannot start would loop for ever.
    return oneForOne({
      decide: (error) => (error instanceof ActorInitError && directive !== 'escalate' ? 'stop' : directive),
    });
  }
  let strategy: unknown;
  try {
    strategy = await loader.load(loader.exportKey(configured.module, configured.exportName));
  } catch (error) {
    throw configured.fail(`cannot load the strategy: ${messageOf(error)}`, error);
  }
  if (strategy instanceof SupervisorStrategy) return strategy;
  throw configured.fail(`${configured.exportName} must be made by oneForOne, allForOne or restForOne`);
}

export interface Guardians {
  readonly user: ActorCell;
  readonly system: ActorCell;
}

export function createGuardians(
  runtime: ThreadRuntime,
  userStrategy: SupervisorStrategy,
  onFatal: (error: unknown) => void,
): Guardians {
  const rootStrategy = oneForOne({
    decide(error) {
      onFatal(error);
      return 'stop';
    },
  });
  const dispatcher = runtime.placement.dispatcherOf(runtime.slot);
  const props = new Props(
    { source: guardianClass(rootStrategy), dispatcher, mailbox: runtime.settings.plainMailbox },
    undefined,
    ROOT.creator,
    [],
  );
  const spawn = (parent: ActorCell, name: string, type: Constructor): ActorCell =>
    runtime.directory.find(new SpawnRequest(runtime, parent, name).createHere(type).address) as ActorCell;

  // These are the `BUILT_IN_ACTORS`.
  const root = runtime.directory.create(runtime.childRegistry.takeSerials(), props.defaultSpec) as ActorCell;
  const user = spawn(root, 'user', guardianClass(userStrategy));
  const system = spawn(root, 'system', guardianClass(oneForOne()));
  const receptionist = spawn(system, 'receptionist', ReceptionistActor);
  for (const cell of [root, user, system, receptionist]) cell.runNow();
  return { user, system };
}

function guardianClass(strategy: SupervisorStrategy): new () => Actor {
  return class Guardian extends Actor {
    protected override supervisorStrategy = strategy;
  };
}
