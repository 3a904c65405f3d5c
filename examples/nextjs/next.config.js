export default {
  // A folder's URI ends in a slash, and a page's does not.
  skipTrailingSlashRedirect: true,
  // Next.js forgets revalidations when it stops, so what it kept on disk would come back stale.
  experimental: { isrFlushToDisk: false },
};
