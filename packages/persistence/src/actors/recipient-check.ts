/** After a restart, stored messages go out only for classes that the program knows. So it must name them at its start. */
import { type ActorContext, CorecastError } from '@corecast/core';
import { type Backstage, CellContext } from '@corecast/core/seams';
import { Keeper } from '../journal/journal.js';
import type { Statics } from './versions.js';

/** The type names that each thread has found to be named. */
const accepted = new WeakMap<Backstage, Set<string>>();

/** Rejects if `openJournal` has not named one of the classes. Undefined if all are known to be named. */
export function checkRecipients(ctx: ActorContext, types: Iterable<Statics>): Promise<unknown> | undefined {
  const thread = CellContext.backstage(ctx);
  const names = accepted.get(thread) ?? new Set();
  accepted.set(thread, names);
  const unknown = [...types].filter(({ typeName }) => !names.has(typeName));
  if (unknown.length === 0) return undefined;
  const keeper = ctx.entity(Keeper, '').with({ timeout: Infinity });
  const check = async ({ name, typeName }: Statics): Promise<unknown> => {
    if (await keeper.ask.acceptsMessagesFor(typeName)) return names.add(typeName);
    throw new CorecastError(
      'CLASS_NOT_NAMED',
      `A reminder or a reliable message for ${name} was refused, since it would not be sent after a restart. ` +
        `Add this where the program starts: await openJournal(system, { types: [${name}] })`,
    );
  };
  return Promise.all(unknown.map(check));
}
