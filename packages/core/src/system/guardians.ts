import { Actor } from '../actor/actor.js';
import { ROOT } from '../actor/address.js';
import { Pedigree } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import { oneForOne, SupervisorStrategy } from '../actor/strategy.js';
import type { Catalog } from '../actor/venue.js';
import type { GuardianStrategy } from '../config/index.js';
import { ActorInitError, messageOf } from '../errors.js';
import { ReceptionistActor } from '../routing/receptionist.js';
import type { Stage } from '../stage/stage.js';

export async function loadGuardianStrategy(
  configured: GuardianStrategy,
  catalog: Catalog,
): Promise<SupervisorStrategy> {
  if ('directive' in configured) {
    const { directive } = configured;
    // To resume or restart an actor that cannot start would be to try for ever.
    return oneForOne({
      decide: (error) => (error instanceof ActorInitError && directive !== 'escalate' ? 'stop' : directive),
    });
  }
  let strategy: unknown;
  try {
    strategy = await catalog.load(catalog.exportKey(configured.module, configured.exportName));
  } catch (error) {
    throw configured.fail(`cannot load the strategy: ${messageOf(error)}`, error);
  }
  if (strategy instanceof SupervisorStrategy) return strategy;
  throw configured.fail(`${configured.exportName} must be made by oneForOne, allForOne or restForOne`);
}

export interface Guardians {
  readonly user: Cell;
  readonly system: Cell;
}

/** How many actors a system starts with: `/`, `/user`, `/system` and the receptionist. */
export const OWN_ACTORS = 4;

export function createGuardians(
  stage: Stage,
  userStrategy: SupervisorStrategy,
  onFatal: (error: unknown) => void,
): Guardians {
  const rootStrategy = oneForOne({
    decide(error) {
      onFatal(error);
      return 'stop';
    },
  });
  const dispatcher = stage.placement.dispatcherOf(stage.slot);
  const traits = { source: guardian(rootStrategy), dispatcher, mailbox: stage.settings.plainMailbox, queue: undefined };
  const root = stage.directory.create(
    stage.spawner.nextSerial(),
    new Pedigree(traits, undefined, ROOT.creator, []).plain,
  );
  const [user, system] = Object.entries({ user: userStrategy, system: oneForOne() }).map(([name, strategy]) => {
    return stage.directory.find(stage.spawner.launchHere(root, name, guardian(strategy)).address)!;
  });
  const receptionist = stage.directory.find(
    stage.spawner.launchHere(system!, 'receptionist', ReceptionistActor).address,
  );
  for (const cell of [root, user, system, receptionist]) cell!.runNow();
  return { user: user!, system: system! };
}

function guardian(strategy: SupervisorStrategy): new () => Actor {
  return class Guardian extends Actor {
    protected override supervisorStrategy = strategy;
  };
}
