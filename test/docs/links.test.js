import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { inCheckout, PAGES } from './manual.js';

/** The targets of links and images, inline, by reference or in HTML, that are within the repository. */
function targetsOf({ prose }) {
  const links = prose
    .replace(/(`+).+?\1/g, '')
    .matchAll(/\]\(([^)\s]+)|^\[[^\]]+\]: (\S+)|(?:href|src|srcset)="([^"]+)"/gm);
  return Array.from(links, (link) => link[1] ?? link[2] ?? link[3]).filter((target) => !/^[a-z]+:/.test(target));
}

/** As GitHub makes them from the headings. */
function anchorsOf({ prose }) {
  const anchors = new Set();
  for (const [, heading] of prose.matchAll(/^#+ (.*)/gm)) {
    const slug = heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-');
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function leadsSomewhere(from, target) {
  const [file, anchor] = decodeURI(target).split('#');
  const path = file === '' ? from.path : posix.join(posix.dirname(from.path), file);
  if (anchor === undefined) return !path.startsWith('..') && existsSync(inCheckout(path));
  const page = PAGES.find((each) => each.path === path);
  return page !== undefined && anchorsOf(page).has(anchor);
}

test.for(PAGES.map((page) => [page.path, page]))('each link of %s leads to a file or a heading', ([, page]) => {
  expect(targetsOf(page).filter((target) => !leadsSomewhere(page, target))).toEqual([]);
});

test('a link to a missing file or heading is found out', () => {
  const page = {
    path: 'docs/new.md',
    prose: '[a](actors.md#refs) [b](actors.md#nothing) ![c](none.png) [d](../README.md)',
  };
  expect(targetsOf(page).filter((target) => !leadsSomewhere(page, target))).toEqual(['actors.md#nothing', 'none.png']);
});

test("the README's table has every page", () => {
  const [readme, ...others] = PAGES;
  const listed = Array.from(
    readme.prose.matchAll(/^\| \[[^\]]+\]\(((?:docs\/[\w-]+|CHANGELOG)\.md)\)/gm),
    ([, path]) => path,
  );
  expect(listed.sort()).toEqual(others.map(({ path }) => path).sort());
});
