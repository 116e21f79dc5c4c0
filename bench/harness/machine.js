import { availableParallelism, cpus, totalmem } from 'node:os';

export const CORES = availableParallelism();

export function thisMachine() {
  const processor = cpus()[0]?.model.trim() ?? 'unknown processor';
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return {
    node: process.versions.node,
    hardware: `${processor}, ${CORES} cores, ${memory}, ${process.platform} ${process.arch}`,
  };
}
