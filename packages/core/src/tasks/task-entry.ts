/** What piscina runs on each of a module's task threads. */
import { move, transferableSymbol, valueSymbol, workerData } from 'piscina';
import { CorecastError, decodeFailure } from '../errors.js';
import { refusal } from '../refusals.js';
import { importModule, shown } from '../threads/import-module.js';
import { exportsOf, ModuleCatalog } from '../threads/module-catalog.js';
import { type Parcel, Parcels, type TaskBriefing } from './parcel.js';

export interface Task {
  readonly name: string;
  readonly args: Parcel;
}

export interface Outcome {
  readonly threw: boolean;
  readonly value: Parcel;
}

const { module, entryUrl, limits }: TaskBriefing = workerData;
const parcels = new Parcels(new ModuleCatalog(entryUrl), limits);
let loaded: Record<string, unknown> | undefined;

export default async function run(task: Task): Promise<unknown> {
  const outcome = await perform(task).then(
    (value): Outcome => ({ threw: false, value }),
    (error): Outcome => ({ threw: true, value: parcels.wrap([parcels.codec.thrown(error)]) }),
  );
  return move({ [transferableSymbol]: outcome.value.transfers, [valueSymbol]: outcome });
}

async function perform({ name, args }: Task): Promise<Parcel> {
  loaded ??= exportsOf(await importModule(module));
  const task = Object.hasOwn(loaded, name) ? loaded[name] : undefined;
  if (typeof task !== 'function') {
    throw new CorecastError('UNKNOWN_METHOD', `${shown(module)} exports no function ${JSON.stringify(name)}`);
  }
  const values = await parcels
    .unwrap(args)
    .catch((cause) => Promise.reject(decodeFailure(`The arguments of ${name}()`, cause)));
  const result = await task(...values);
  try {
    return parcels.wrap([result]);
  } catch (error) {
    throw refusal(`The task ${name}() cannot send its result`, 'reply', error);
  }
}
