/** The module that piscina runs on each task thread. */

import { callStorage } from '../../api/current-call.js';
import { inEmptyContext } from '../../base/async-context.js';
import { withContextValues } from '../../base/context-values.js';
import { CorecastError } from '../../base/errors.js';
import { MemoryGauge } from '../../base/memory-gauge.js';
import { applyNice } from '../../base/nice.js';
import { forwardOutput } from '../../base/output.js';
import { ImportLoader } from '../../loading/import-loader.js';
import { displayPath } from '../../loading/import-module.js';
import { sendRefusal } from '../../messaging/refusals.js';
import { loadPiscina } from './piscina.js';
import { type CallChannel, type Task, TaskCall, type ThreadSetup } from './task-call.js';
import { type EncodedMessage, TaskCodec, type TaskResult, type TaskWorkerData, transferListOf } from './task-codec.js';
import { measureUsage, type TaskUsage } from './task-usage.js';

const piscina = loadPiscina();
const { module, entryUrl, limits, nice, afterMemoryBytes }: TaskWorkerData = piscina.workerData;
const loader = new ImportLoader(entryUrl);
const codec = new TaskCodec(loader, limits);
const gauge = afterMemoryBytes === Infinity ? undefined : new MemoryGauge(afterMemoryBytes, 'thread');
let channel: CallChannel;
let moduleExports: Record<string, unknown> | undefined;

export default async function run(task: ThreadSetup | Task): Promise<unknown> {
  if ('output' in task) {
    channel = task.channel;
    const message = nice === undefined ? undefined : await applyNice(nice, 'thread');
    if (message !== undefined) channel.port.postMessage({ level: 'warn', message, fields: codec.encode([{}]) });
    return forwardOutput(task.output);
  }
  let usageSoFar: (() => TaskUsage) | undefined;
  const onLoaded = (): void => {
    if (task.isSample) usageSoFar = measureUsage();
  };
  const outcome = await runTask(task, onLoaded).then(
    (value) => ({ threw: false, value }),
    (error) => ({ threw: true, value: codec.encode([codec.codec.thrown(error)]) }),
  );
  const result: TaskResult = { ...outcome, usage: usageSoFar?.(), isPastLimit: gauge?.isPastLimit() ?? false };
  const transferList = transferListOf(result.value);
  if (transferList.length === 0) return result;
  return piscina.move({ [piscina.transferableSymbol]: transferList, [piscina.valueSymbol]: result });
}

async function runTask(
  { name, args, reportsProgress, contextValues }: Task,
  onLoaded: () => void,
): Promise<EncodedMessage> {
  moduleExports ??= await inEmptyContext(() => loader.loadModule(module));
  const task = Object.hasOwn(moduleExports, name) ? moduleExports[name] : undefined;
  if (typeof task !== 'function') {
    throw new CorecastError('UNKNOWN_METHOD', `${displayPath(module)} exports no function ${JSON.stringify(name)}`);
  }
  onLoaded();
  const values = await codec.decode(args, `The arguments of ${name}()`);
  const call = new TaskCall(name, channel, codec, reportsProgress);
  let result: unknown;
  try {
    result = await inEmptyContext(() =>
      withContextValues(contextValues, () => callStorage.run(call, task as () => unknown, ...(values as []))),
    );
  } finally {
    call.end();
  }
  try {
    return codec.encode([result]);
  } catch (error) {
    throw sendRefusal(`The task ${name}() cannot send its result`, 'reply', error);
  }
}
