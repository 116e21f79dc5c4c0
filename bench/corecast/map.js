import { repeat } from '../harness/measure.js';
import { burn } from '../workloads/tasks.js';
import { withSystem } from './system.js';

const TASKS = new URL('../workloads/tasks.js', import.meta.url);

export function evenTasks(job) {
  const steps = Math.round(job.taskMs * job.pace);
  const inputs = new Array(job.tasksPerThread * job.threads).fill(steps);
  return withSystem(async (system) => {
    const jobs = system.pool(TASKS, { size: job.threads });
    await system.ready(jobs);
    return repeat(job, { operations: inputs.length, answer: inputs.length * burn(steps) }, async () => {
      let total = 0;
      for await (const answer of jobs.map.burn(inputs)) total += answer;
      return total;
    });
  });
}
