#include "../unit.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/owner.h"

#define NOBODY 65534

static bool has_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};

    return syscall(SYS_capget, &header, sets) != 0 || sets[0].permitted || sets[1].permitted;
}

TEST(a_user_keeps_none_of_roots_capabilities_whatever_another_module_has_asked_for)
{
    int status = -1;

    if (geteuid() != 0) {
        skip();
    }
    pid_t child = fork();
    if (child == 0) {
        _exit(prctl(PR_SET_KEEPCAPS, 1) != 0 || !mxh_user_become(NOBODY, NOBODY)
              || has_capabilities());
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

RUN_TESTS(
    cmocka_unit_test(a_user_keeps_none_of_roots_capabilities_whatever_another_module_has_asked_for))
