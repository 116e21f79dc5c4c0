import { test } from 'vitest';
import { hasExamples, tryExamples } from './examples.js';
import { needsNats, PAGES } from './manual.js';

// test/services/docs.test.js runs the programs that need NATS.
test.for(PAGES.filter(hasExamples).map((page) => [page.path, page]))(
  'the examples of %s compile, run and print what they say',
  { timeout: 180_000 },
  ([, page]) => tryExamples(page, (block) => !needsNats(block)),
);
