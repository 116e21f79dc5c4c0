/** A module that has been imported anew after a failure has this query in its `import.meta.url`. */
export const RETRY_QUERY = 'corecast-retry';

const RETRY_PATTERN = new RegExp(`[?&]${RETRY_QUERY}=\\d+`);

/** The URL by which every thread knows the module, whether or not it failed there at first. */
export function plainUrl(url: string): string {
  return url.replace(RETRY_PATTERN, '');
}
