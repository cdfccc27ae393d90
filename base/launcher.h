/* What mpirun, srun and the like tell a process through its environment. Everything is local. */
#pragma once

#include "base/context.h"

#include <sched.h>

/* Whether a launcher that offers MPI a way to the other ranks started this process. */
bool launcher_is_present(void);

/* Fails if the launcher started more processes than MPI has `joined`. Each of them would do the
 * whole job. */
MUST_CHECK bool launcher_check_size(Context *context, int joined);

/* Whether Open MPI's mpirun has bound this process, and no command such as taskset came between. */
bool launcher_has_bound(void);

/* Whether a flag of mpirun says how to bind ranks. */
bool launcher_has_binding_flag(void);

/* The CPUs that the mpirun, or the daemon of it, that started this process may use. */
bool launcher_cpus(cpu_set_t *cpus);
