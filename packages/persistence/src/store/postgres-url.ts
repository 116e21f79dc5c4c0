/**
 * A bare `/`, `?` or `#` in a password makes its start pass for a host or a port, and its rest for a database, and
 * errors name those. Such a URL has an `@` too late, and so does not match.
 */
const URL_PARTS =
  /^postgres(?:ql)?:\/\/(?:[^/?#]*@)?((?:\[[^\]@]*\]|[^/?#@:=]*)(?::\d*)?(?:\/[^?#@=]*)?)(?:\?[^#@]*)?$/;

/** The host, the port and the database, which is all of a URL that an error may show. */
export function addressOf(url: string): string {
  const address = URL_PARTS.exec(url)?.[1];
  if (address !== undefined && URL.canParse(`postgres://${address}`)) return address;
  throw new Error(
    'corecast.persistence.postgres.url is not a valid URL. In a name, a password or a parameter, ' +
      'write / as %2F, ? as %3F, # as %23 and @ as %40',
  );
}
