import { availableParallelism } from 'node:os';
import { loadSettings } from '@corecast/core/config';
import { describe, expect, test } from 'vitest';
import { cpuQuota } from '../../dist/config/cores.js';

describe('cores', () => {
  test('the option wins over the key, and the key over the machine', () => {
    expect(loadSettings({ corecast: { cores: 3 } }, { cores: 5 }).cores).toBe(5);
    expect(loadSettings({ corecast: { cores: 3 } }).cores).toBe(3);
    expect(loadSettings({}).cores).toBeLessThanOrEqual(availableParallelism());
    expect(() => loadSettings({}, { cores: 0 })).toThrow(RangeError);
  });

  test.each<[string, string, Record<string, string>, number]>([
    ['version 2', '0::/\n', { 'cpu.max': '150000 100000\n' }, 1.5],
    ['version 2, no quota', '0::/\n', { 'cpu.max': 'max 100000\n' }, Infinity],
    ['a tighter parent', '0::/a/b\n', { 'a/b/cpu.max': '400000 100000', 'a/cpu.max': '200000 100000' }, 2],
    [
      'version 1, seen from inside the container',
      '5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n',
      { 'cpu/cpu.cfs_quota_us': '300000\n', 'cpu/cpu.cfs_period_us': '100000\n' },
      3,
    ],
    ['version 1, no quota', '1:cpu:/', { 'cpu/cpu.cfs_quota_us': '-1', 'cpu/cpu.cfs_period_us': '100000' }, Infinity],
    ['no control groups', '', {}, Infinity],
  ])('the CPU quota: %s', (_, groups, files, quota) => {
    const read = (path: string) => (path === '/proc/self/cgroup' ? groups : files[path.replace('/sys/fs/cgroup/', '')]);
    expect(cpuQuota(read)).toBe(quota);
  });
});
