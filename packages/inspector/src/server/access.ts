import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { BlockList, isIP } from 'node:net';
import type { InspectorSettings } from '@corecast/core/seams';
import { Refusal } from './refusal.js';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  return host.toLowerCase() === 'localhost' || LOOPBACK.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}

/** Decides who is answered. */
export class Access {
  readonly #names: ReadonlySet<string>;
  readonly #isLocal: boolean;
  readonly #tokenDigest: Buffer | undefined;

  constructor({ host, allowedHosts, token }: Pick<InspectorSettings, 'host' | 'allowedHosts' | 'token'>) {
    this.#names = new Set([host, ...allowedHosts].map((name) => hostnameOf(name) ?? name));
    this.#isLocal = isLoopback(host);
    this.#tokenDigest = token === undefined ? undefined : digestOf(token);
  }

  /** Throws the refusal, if there is one. */
  check({ method, headers }: Pick<IncomingMessage, 'method' | 'headers'>): void {
    if (!this.#answersTo(hostnameOf(headers.host ?? ''))) {
      throw new Refusal(403, 'The inspector does not answer to this name. Add it to corecast.inspector.allowed-hosts');
    }
    if (isFromAnotherSite(headers)) throw new Refusal(403, "The inspector does not answer another site's page");
    if (this.#tokenDigest !== undefined && !timingSafeEqual(digestOf(tokenOf(headers)), this.#tokenDigest)) {
      throw new Refusal(401, 'Give the token as a Bearer token, or as the password of any user', {
        'www-authenticate': 'Basic realm="corecast inspector: the token is the password", charset="UTF-8"',
      });
    }
    if (method !== 'GET' && method !== 'HEAD') {
      throw new Refusal(405, 'The inspector is read-only', { allow: 'GET, HEAD' });
    }
  }

  /** A site can point a name of its own at this machine, and so read it as its own origin. An address it cannot. */
  #answersTo(name: string | undefined): boolean {
    if (name === undefined) return false;
    return this.#names.has(name) || isLoopback(name) || (!this.#isLocal && isIP(name) !== 0);
  }
}

function hostnameOf(authority: string): string | undefined {
  const [, address, name] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d*)?$/.exec(authority.toLowerCase()) ?? [];
  return address ?? name;
}

/** Such a page could not read the answer, but it could keep the threads searching. A link is let through. */
function isFromAnotherSite(headers: IncomingHttpHeaders): boolean {
  const site = headers['sec-fetch-site'];
  return (site === 'cross-site' || site === 'same-site') && headers['sec-fetch-dest'] !== 'document';
}

/** Basic is for browsers. They keep it to one origin, whereas a cookie would go to every port of the host. */
function tokenOf({ authorization = '' }: IncomingHttpHeaders): string {
  const [, scheme = '', credentials = ''] = /^(bearer|basic) +(.*)$/i.exec(authorization) ?? [];
  if (scheme.toLowerCase() !== 'basic') return Buffer.from(credentials, 'latin1').toString();
  const pair = Buffer.from(credentials, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

/** Digests are equally long, so the comparison's time tells nothing of the token's length either. */
function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
