/** What piscina runs on each of a module's task threads. */
import { inEmptyContext } from '../async-context.js';
import { CorecastError, decodeFailure } from '../errors.js';
import { refusal } from '../refusals.js';
import { importModule, shown } from '../threads/import-module.js';
import { exportsOf, ModuleCatalog } from '../threads/module-catalog.js';
import { forwardOutput, type OutputChannel } from '../threads/output.js';
import { type Parcel, Parcels, type TaskBriefing } from './parcel.js';
import { loadPiscina } from './piscina.js';

/** The first call to a thread. It brings what `workerData` cannot, since piscina transfers nothing with that. */
export interface Opening {
  readonly output: OutputChannel;
}

export interface Task {
  readonly name: string;
  readonly args: Parcel;
}

export interface Outcome {
  readonly threw: boolean;
  readonly value: Parcel;
}

const piscina = loadPiscina();
const { module, entryUrl, limits }: TaskBriefing = piscina.workerData;
const parcels = new Parcels(new ModuleCatalog(entryUrl), limits);
let loaded: Record<string, unknown> | undefined;

export default async function run(task: Opening | Task): Promise<unknown> {
  if ('output' in task) return forwardOutput(task.output);
  const outcome = await perform(task).then(
    (value): Outcome => ({ threw: false, value }),
    (error): Outcome => ({ threw: true, value: parcels.wrap([parcels.codec.thrown(error)]) }),
  );
  return piscina.move({ [piscina.transferableSymbol]: outcome.value.transfers, [piscina.valueSymbol]: outcome });
}

async function perform({ name, args }: Task): Promise<Parcel> {
  loaded ??= exportsOf(await inEmptyContext(() => importModule(module)));
  const task = Object.hasOwn(loaded, name) ? loaded[name] : undefined;
  if (typeof task !== 'function') {
    throw new CorecastError('UNKNOWN_METHOD', `${shown(module)} exports no function ${JSON.stringify(name)}`);
  }
  const values = await parcels
    .unwrap(args)
    .catch((cause) => Promise.reject(decodeFailure(`The arguments of ${name}()`, cause)));
  const result = await inEmptyContext(() => task(...values));
  try {
    return parcels.wrap([result]);
  } catch (error) {
    throw refusal(`The task ${name}() cannot send its result`, 'reply', error);
  }
}
