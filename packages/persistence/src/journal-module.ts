/** The URL of `journal-entry.ts`. That file is a sibling of this one, also in the bundle. */
export const JOURNAL_MODULE = new URL('./journal-entry.js', import.meta.url).href;
