/** Runs a workload of erlang/ in a fresh virtual machine, which times itself, and checks its answers. */
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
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

/** Erlang code that puts the compiled modules on the path. They are kept for each version of Erlang and of the sources. */
function loader() {
  const files = readdirSync(SOURCES).map((name) => join(SOURCES, name));
  const digest = hash('sha1', files.map((file) => readFileSync(file, 'utf8')).join());
  return `Dir = "${digest}-" ++ erlang:system_info(version), file:make_dir(Dir),
    [{ok, _} = compile:file(File, [report, {outdir, Dir}]) || File <- ${JSON.stringify(files)},
      not filelib:is_file(filename:join(Dir, filename:basename(File, ".erl") ++ ".beam"))],
    code:add_patha(Dir)`;
}

async function run(entry, job) {
  mkdirSync(BEAMS, { recursive: true });
  const sizes = Object.entries(job).filter(([, value]) => typeof value === 'number');
  const map = `#{${sizes.map(([key, value]) => `${key} => ${value}`).join(', ')}}`;
  const processes = 2 * (job.leaves ?? job.actors ?? 0);
  const flags = [...(processes > 2 ** 18 ? ['+P', String(processes)] : []), ...(job.erlFlags ?? [])];
  return JSON.parse(await erl([...flags, '-eval', `${loader()}, harness:main(${entry}, ${map}).`]));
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
