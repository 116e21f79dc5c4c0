import { expect, onTestFinished, test } from 'vitest';
import { tryExamples } from '../docs/examples.js';
import { needsNats, PAGES } from '../docs/manual.js';
import { startNats } from './nats.js';

const pages = PAGES.filter(({ blocks }) => blocks.some(needsNats));

test.for(pages.map((page) => [page.path, page]))('the members in %s print what they say', async ([, page]) => {
  // Any other program would go to whatever listens on NATS's usual port.
  for (const { text, where } of page.blocks.filter(needsNats)) expect(text, where).toContain('process.env.NATS_URL');
  const nats = await startNats();
  onTestFinished(() => nats.close());
  await tryExamples(page, needsNats, { NATS_URL: nats.url });
});
