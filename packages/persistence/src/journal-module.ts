/** It lies beside this code, bundled or not. */
export const JOURNAL_MODULE = new URL('./journal-entry.js', import.meta.url).href;
