/** What can be read from a sample, and how it is written. */

export function digits(value) {
  return value.toLocaleString('en-US', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
}

/** A format that takes the largest of the units in which the value is at least 1. */
function scaled(units) {
  const unitSizes = Object.entries(units);
  return (exact) => {
    const value = Number(exact.toPrecision(3));
    const [unit, size] = unitSizes.findLast(([, each]) => Math.abs(value) >= each) ?? unitSizes[0];
    return `${value === 0 ? 0 : digits(value / size)} ${unit}`;
  };
}

const duration = scaled({ ns: 1e-6, µs: 1e-3, ms: 1, s: 1e3 });
const bytes = scaled({ B: 1, kB: 1e3, MB: 1e6, GB: 1e9 });
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const perSecond = scaled({ '/s': 1, 'k/s': 1e3, 'M/s': 1e6 });

/** Lower is better, unless a metric says otherwise. */
export const METRICS = {
  rate: { label: 'Rate', of: (s) => (s.operations / s.wallMs) * 1000, format: perSecond, higherIsBetter: true },
  time: { label: 'Time', of: (s) => s.wallMs / s.operations, format: duration },
  cpu: { label: 'CPU each', of: (s) => s.cpuMs / s.operations, format: duration },
  load: { label: 'CPU / wall', of: (s) => s.cpuMs / s.wallMs, format: percent },
  p50: { label: 'Median latency', of: (s) => s.p50Ms, format: duration },
  p99: { label: 'p99', of: (s) => s.p99Ms, format: duration },
  pacedCpu: { label: 'CPU at pace', of: (s) => s.pacedCpuMs, format: duration },
  crowding: { label: 'Most on a thread', of: (s) => s.mostOnAThread, format: String },
  import: { label: 'Import', of: (s) => s.importMs, format: duration },
  spawn: { label: 'Spawn each', of: (s) => s.spawnMs, format: duration },
  bytes: { label: 'Memory each', of: (s) => s.bytesEach, format: bytes },
  growth: { label: 'Memory growth', of: (s) => s.growthBytes, format: bytes },
  peak: { label: 'Peak memory', of: (s) => s.peakBytes, format: bytes },
  lines: { label: 'Lines', of: (s) => s.lines, format: String },
};
