// Which keys of a deployment each kind of actor can use. A key that would have no effect is refused.

import { type Deployment, deploymentKeys } from './deployment.js';
import type { Entry } from './entry.js';
import { printable } from './printable.js';

/** The method that makes the actor. */
export type Maker = 'spawn' | 'pool' | 'group' | 'tasks' | 'expose' | 'entity';

type Field = keyof Deployment;

const USABLE: Readonly<Record<Maker, readonly Field[]>> = {
  spawn: ['dispatcher', 'mailbox'],
  pool: ['dispatcher', 'mailbox', 'router', 'size', 'maxQueue'],
  group: ['router', 'paths'],
  tasks: ['dispatcher', 'maxQueue'],
  expose: ['mailbox'],
  entity: ['dispatcher', 'mailbox'],
};

const ADVICE: Readonly<Record<Maker, Partial<Record<Field, string>>>> = {
  spawn: {
    size: 'make it with pool()',
    maxQueue: 'give it a bounded mailbox',
    paths: 'make it with group()',
  },
  pool: { paths: 'make it with group()' },
  group: {
    dispatcher: "deploy the group's members",
    mailbox: "deploy the group's members",
    size: 'make it with pool()',
    maxQueue: "give the group's members a bounded mailbox",
  },
  tasks: { size: 'name a dispatcher with that many threads', mailbox: 'set max-queue' },
  expose: { dispatcher: 'expose it from an actor on that dispatcher', maxQueue: 'give it a bounded mailbox' },
  entity: { maxQueue: 'give it a bounded mailbox' },
};

export interface DeploymentEntry {
  readonly deployment: Deployment;
  /** As written. */
  readonly own: Entry;
  /** With `deployment.default` beneath it. */
  readonly block: Entry;
}

/** Refuses a router that cannot be honoured, even if a wildcard or `deployment.default` has set it. */
export function checkRouter({ deployment, block }: DeploymentEntry, maker: Maker, path: string): void {
  if (deployment.router === undefined) return;
  if (maker === 'spawn') {
    const router = deployment.paths || block.child('router').peek()?.endsWith('-group') ? 'group' : 'pool';
    const advice = `make it with ${router}()`;
    throw refusal(block.child('router'), path, 'spawn(), and only code makes a router', advice);
  }
  if (maker === 'group' && deployment.router === 'balancing') {
    throw refusal(block.child('router'), path, 'group(), and only a pool can balance', 'name another router');
  }
}

/**
 * Refuses the first key that an entry sets to no effect. This is for an entry that is about one actor or about
 * entities alone: a wildcard, like `deployment.default`, may cover several kinds, and each takes what it can use.
 * @param given what is true of the actor anyway, and so may be said
 */
export function checkUsable(
  { deployment, own }: DeploymentEntry,
  maker: Maker,
  path: string,
  given?: Deployment,
): void {
  const keys = deploymentKeys(own);
  for (const [field, key] of Object.entries(keys) as [Field, Entry][]) {
    const value = deployment[field];
    if (!key.exists || value === undefined || value === given?.[field] || USABLE[maker].includes(field)) continue;
    // Akka's default, which files spell out.
    if (field === 'size' && value === 1 && maker !== 'tasks') continue;
    // As in Akka, whose groups often have both, the paths take the place of a size.
    if (maker === 'group' && field === 'size' && deployment.paths) continue;
    throw refusal(key, path, `${maker}(), where this key has no effect`, ADVICE[maker][field]);
  }
  const [, kind = maker] = /-(pool|group)$/.exec(keys.router.peek() ?? '') ?? [];
  if (kind !== maker) throw refusal(keys.router, path, `${maker}(), but this is a ${kind}`, `make it with ${kind}()`);
}

function refusal(key: Entry, path: string, madeBy: string, advice: string | undefined): Error {
  return key.error(`${printable(path)} is made by ${madeBy}; ${advice ? `${advice}, or ` : ''}remove this key`);
}
