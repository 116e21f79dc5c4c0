import { type Deployment, type DispatcherSettings, formatBytes } from '@corecast/core/config';
import type { ConfigCommand } from './command-line.js';
import { type ConfigReport, describeConfig } from './config-report.js';

/** The lines that `corecast config` prints. */
export function showConfig({ file, cores, json }: ConfigCommand): string[] {
  const report = describeConfig(file, { cores });
  return json ? JSON.stringify(asJson(report), null, 2).split('\n') : asText(report);
}

function asJson({ dispatchers, ignored }: ConfigReport) {
  const entries = dispatchers.map(({ id, type, threads, throughput, isolation }) => [
    id,
    { type, threads, throughput, isolation: isolation === 'process' ? isolation : undefined },
  ]);
  return { dispatchers: Object.fromEntries(entries), ignored };
}

function asText(report: ConfigReport): string[] {
  const { cores, maxThreads, dispatchers, deployments, ignored, unusable, wrapper, unusedRoots } = report;
  const pooled = dispatchers.filter(hasPool).reduce((sum, { threads }) => sum + threads, 0);
  const excess = pooled > maxThreads ? ', so they cannot all be in use together' : '';
  return [
    `${count(cores, 'core')}. Threads start when first needed: up to ${pooled} in pools, and max-threads is ${maxThreads}${excess}.`,
    ...(wrapper === undefined ? [] : [`The settings are those in ${wrapper}, over the top of the file.`]),
    ...section('Dispatchers', dispatchers.flatMap(dispatcherLines)),
    ...section('Deployments', [...deployments].map(deploymentLine)),
    ...section(
      'Blocks that fail if used',
      unusable.map(({ message }) => message),
    ),
    ...section('Settings for other systems, which corecast.config-root can choose', unusedRoots),
    ...section('Ignored keys', ignored),
  ];
}

function dispatcherLines(dispatcher: DispatcherSettings): string[] {
  const { id, throughput, sizing, maxMemoryBytes, recycle, nice } = dispatcher;
  const limits = assignments({
    'max-memory': sizeLimit(maxMemoryBytes),
    'recycle.after-memory': sizeLimit(recycle.afterMemoryBytes),
    'recycle.after-messages': recycle.afterMessages === Infinity ? undefined : recycle.afterMessages,
    nice,
  });
  return [`${id}: ${sizeOf(dispatcher)}, throughput ${throughput}`, `  ${sizing}`, ...(limits ? [`  ${limits}`] : [])];
}

function sizeOf({ type, threads, isolation }: DispatcherSettings): string {
  if (isolation === 'thread') return type === 'Dispatcher' ? count(threads, 'thread') : type;
  return type === 'Dispatcher' ? count(threads, 'process', 'processes') : `${type} of processes`;
}

function sizeLimit(bytes: number): string | undefined {
  return bytes === Infinity ? undefined : formatBytes(bytes);
}

function deploymentLine([path, deployment]: [string, Deployment]): string {
  const { dispatcher, mailbox, router, size, resizer, maxQueue, paths } = deployment;
  const routees = paths && JSON.stringify(paths);
  const choices = assignments({
    dispatcher,
    mailbox,
    router,
    'nr-of-instances': size,
    'resizer.lower-bound': resizer?.min,
    'resizer.upper-bound': resizer?.max,
    'resizer.idle': resizer?.idleMs === Infinity ? 'off' : resizer?.idleMs?.toString().concat('ms'),
    'max-queue': maxQueue,
    'routees.paths': routees,
  });
  return `${path}: ${choices || 'all left to the code'}`;
}

/** Leaves out the keys that have no value. */
function assignments(values: Record<string, unknown>): string {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} = ${value}`)
    .join(', ');
}

function hasPool({ type, isMain }: DispatcherSettings): boolean {
  return type === 'Dispatcher' && !isMain;
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];
}

function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}
