// On the JVM a substitution also sees the system properties, and files that were written for it rely on them.
import { EOL, homedir, release, tmpdir, type, userInfo } from 'node:os';
import { delimiter, sep } from 'node:path';

const OS_NAMES: Readonly<Record<string, string>> = { Darwin: 'Mac OS X', Windows_NT: 'Windows' };
const ARCHITECTURES: Readonly<Record<string, string>> = { x64: 'amd64', arm64: 'aarch64', ia32: 'x86' };

const locale = () => new Intl.Locale(Intl.DateTimeFormat().resolvedOptions().locale);

const PROPERTIES = new Map<string, () => string | undefined>([
  ['user.dir', () => process.cwd()],
  ['user.home', homedir],
  ['user.name', () => userInfo().username],
  ['user.language', () => locale().language],
  ['user.country', () => locale().region],
  ['user.timezone', () => Intl.DateTimeFormat().resolvedOptions().timeZone],
  ['java.io.tmpdir', tmpdir],
  ['file.separator', () => sep],
  ['file.encoding', () => 'UTF-8'],
  ['path.separator', () => delimiter],
  ['line.separator', () => EOL],
  ['os.name', () => OS_NAMES[type()] ?? type()],
  ['os.arch', () => ARCHITECTURES[process.arch] ?? process.arch],
  ['os.version', release],
]);

/** What a JVM system property would be in this process, if it has a counterpart. */
export function systemProperty(name: string): string | undefined {
  try {
    return PROPERTIES.get(name)?.();
  } catch {
    // A container's user may have no name and no home, and the working directory may have been removed.
    return undefined;
  }
}

export function isSystemProperty(name: string): boolean {
  return PROPERTIES.has(name) || /^(java|javax|jdk|sun)\./.test(name);
}
