import { randomUUID } from 'node:crypto';
import { request } from './api.js';
import { ANY_RESOURCE, EVERYTHING, digest } from './tags.js';

const storage = () => useStorage('mxheadless');

async function versionOf(tag) {
  const key = `version:${digest(tag)}`;
  let version = await storage().getItem(key);
  if (!version) await storage().setItem(key, (version = randomUUID()));
  return version;
}

// An answer counts while its tags have the versions that they had before it was asked for. A read
// that a webhook overtakes is thus stored with versions that are gone.
export async function read(path, tag = ANY_RESOURCE) {
  const version = `${await versionOf(EVERYTHING)} ${await versionOf(tag)}`;
  const key = `answer:${digest(path)}`;
  const stored = await storage().getItem(key);
  if (stored?.version === version) return stored.answer;

  const answer = await request(path);
  await storage().setItem(key, { version, answer });
  return answer;
}

export function expire(tag) {
  return storage().removeItem(`version:${digest(tag)}`);
}
