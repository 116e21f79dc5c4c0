/** FNV-1a, followed by the final mix of Murmur3, since keys such as `user-1` and `user-2` differ in few bits. */
export function hashOf(text: string, seed: number): number {
  let hash = seed ^ 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** Each candidate scores the key's hash, and the highest wins. So a candidate that leaves gives up only its own keys. */
export function rendezvous<T>(keyHash: number, candidates: readonly T[], nameOf: (candidate: T) => string): T {
  let [best, bestScore] = [candidates[0] as T, -1];
  for (const candidate of candidates) {
    const score = hashOf(nameOf(candidate), keyHash);
    if (score > bestScore) [best, bestScore] = [candidate, score];
  }
  return best;
}
