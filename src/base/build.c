#include "base/build.h"

#include <link.h>

#include "base/digest.h"

/* Where the linker put this object's own ELF header. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

/* The notes hold the build id, which the linker derives from all that it links. */
apr_uint64_t mxh_build_digest(void)
{
    const char *image = __ehdr_start;
    const ElfW(Ehdr) *header = (const void *)image;
    const ElfW(Phdr) *segments = (const void *)(image + header->e_phoff);
    apr_uint64_t digest = 0;

    for (int i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type == PT_NOTE) {
            digest = mxh_digest_join(
                digest, mxh_digest(image + segments[i].p_offset, segments[i].p_filesz));
        }
    }
    return digest;
}
