import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { BlockList, isIP } from 'node:net';
import type { InspectorSettings } from '@corecast/core/internal';
import { HttpError } from './http.js';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  return host.toLowerCase() === 'localhost' || LOOPBACK.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}

/** Decides which requests are served. */
export class AccessPolicy {
  readonly #allowedNames: ReadonlySet<string>;
  readonly #isLocal: boolean;
  readonly #tokenDigest: Buffer | undefined;

  constructor({ host, allowedHosts, token }: Pick<InspectorSettings, 'host' | 'allowedHosts' | 'token'>) {
    this.#allowedNames = new Set([host, ...allowedHosts].map((name) => hostnameOf(name) ?? name));
    this.#isLocal = isLoopback(host);
    this.#tokenDigest = token === undefined ? undefined : digestOf(token);
  }

  /** Throws an `HttpError` if the request is not allowed. */
  check({ method, headers }: Pick<IncomingMessage, 'method' | 'headers'>): void {
    if (!this.#isAllowedHost(hostnameOf(headers.host ?? ''))) {
      throw new HttpError(
        403,
        'The inspector does not answer to this name. Add it to corecast.inspector.allowed-hosts',
      );
    }
    if (isFromAnotherSite(headers)) throw new HttpError(403, "The inspector does not answer another site's page");
    if (this.#tokenDigest !== undefined && !timingSafeEqual(digestOf(tokenOf(headers)), this.#tokenDigest)) {
      throw new HttpError(401, 'Give the token as a Bearer token, or as the password of any user', {
        'www-authenticate': 'Basic realm="corecast inspector: the token is the password", charset="UTF-8"',
      });
    }
    if (method !== 'GET' && method !== 'HEAD') {
      throw new HttpError(405, 'The inspector is read-only', { allow: 'GET, HEAD' });
    }
  }

  /**
   * Guards against DNS rebinding: a site can point its own name at this machine, but it cannot do so with an IP
   * address.
   */
  #isAllowedHost(name: string | undefined): boolean {
    if (name === undefined) return false;
    return this.#allowedNames.has(name) || isLoopback(name) || (!this.#isLocal && isIP(name) !== 0);
  }
}

function hostnameOf(authority: string): string | undefined {
  const [, address, name] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d*)?$/.exec(authority.toLowerCase()) ?? [];
  return address ?? name;
}

/**
 * Another site's page could not read the response, but it could keep the threads scanning. Following a link is allowed.
 */
function isFromAnotherSite(headers: IncomingHttpHeaders): boolean {
  const site = headers['sec-fetch-site'];
  return (site === 'cross-site' || site === 'same-site') && headers['sec-fetch-dest'] !== 'document';
}

/** Basic authentication is for browsers. They send it to one origin only, whereas a cookie would go to every port. */
function tokenOf({ authorization = '' }: IncomingHttpHeaders): string {
  const [, scheme = '', credentials = ''] = /^(bearer|basic) +(.*)$/i.exec(authorization) ?? [];
  if (scheme.toLowerCase() !== 'basic') return Buffer.from(credentials, 'latin1').toString();
  const pair = Buffer.from(credentials, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

/** Digests have a fixed length, so the time of the comparison does not reveal the token's length either. */
function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
