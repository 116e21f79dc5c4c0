/** Runs a workload of erlang/ in a fresh virtual machine, which times itself, and checks its answers. */
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Absent } from '../harness/absent.js';
import { check } from '../harness/measure.js';
import { BATCHES } from '../workloads/savina.js';

const SOURCES = fileURLToPath(new URL('erlang', import.meta.url));
const BEAMS = fileURLToPath(new URL('../../node_modules/.cache/corecast-bench', import.meta.url));

async function erl(args) {
  try {
    const env = { ...process.env, ERL_CRASH_DUMP_SECONDS: '0' };
    return (await promisify(execFile)('erl', ['-noshell', ...args], { cwd: BEAMS, env })).stdout;
  } catch (error) {
    if (error.code === 'ENOENT') throw new Absent('erl is not installed');
    throw new Error(`erl: ${`${error.stdout}${error.stderr}`.trim() || error.message}`);
  }
}

async function compile() {
  mkdirSync(BEAMS, { recursive: true });
  const changedAt = (...path) => statSync(join(...path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  for (const file of readdirSync(SOURCES)) {
    if (changedAt(BEAMS, file.replace(/erl$/, 'beam')) > changedAt(SOURCES, file)) continue;
    await erl(['-eval', `{ok, _} = compile:file(${JSON.stringify(join(SOURCES, file))}, [report]), halt().`]);
  }
}

async function run(entry, job) {
  await compile();
  const sizes = Object.entries(job).filter(([, value]) => typeof value === 'number');
  const map = `#{${sizes.map(([key, value]) => `${key} => ${value}`).join(', ')}}`;
  const processes = 2 * (job.leaves ?? job.actors ?? 0);
  const flags = [...(processes > 2 ** 18 ? ['+P', String(processes)] : []), ...(job.erlFlags ?? [])];
  return JSON.parse(await erl([...flags, '-eval', `harness:main(${entry}, ${map}).`]));
}

export async function savina(job) {
  const { operations, answer } = BATCHES[job.workload](job);
  const { batches, answers, ...spent } = await run(job.workload.replace(/[A-Z]/g, '_$&').toLowerCase(), job);
  for (const each of answers) check(each, answer);
  return { operations: batches * operations, ...spent };
}

export async function idleActors(job) {
  const { alive, ...figures } = await run('idle_actors', job);
  check(alive, job.actors);
  return { operations: alive, ...figures };
}
