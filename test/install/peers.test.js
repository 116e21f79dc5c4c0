import { expect, test } from 'vitest';
import { createProject } from './project.js';

test('old versions of the peers do not block an install: they work, or an error says what to do', async () => {
  const project = await createProject('peers', {
    files: new URL('peers', import.meta.url),
    packages: { '@opentelemetry/api': '1.0.4', pg: '7.18.2', 'prom-client': '13.2.0', tsx: '3.14.0' },
  });
  expect(JSON.parse((await project.run('node', ['main.js'])).stdout)).toEqual({
    traced: 7,
    metrics: expect.stringMatching(/^corecast_\w+\{.*\} \d/m),
    typed: expect.stringContaining('too old to load actors. Run `npm install tsx@latest`'),
  });
});
