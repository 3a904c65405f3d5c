import { randomUUID } from 'node:crypto';
import { revalidateTag, unstable_cache } from 'next/cache';
import { connection } from 'next/server';
import { request } from './api.js';
import { ANY_RESOURCE, EVERYTHING, digest } from './tags.js';

// The tags are on a version, which is part of the answer's key. A read that a webhook overtakes
// is thus stored under a version that nobody asks for again.
export async function read(path, tag = ANY_RESOURCE) {
  // Render for each visitor: a stored page could be overtaken in the same way.
  await connection();
  const tags = [EVERYTHING, tag].map(digest);
  const version = await unstable_cache(async () => randomUUID(), tags, { tags })();
  return unstable_cache(request, [version])(path);
}

export function expire(tag) {
  revalidateTag(digest(tag), { expire: 0 });
}
