/* This reads the limits that Linux's control groups, version 1 or 2, put on this process. */
#ifndef TENON_CGROUP_H
#define TENON_CGROUP_H

/* This returns how many processors' worth of time the strictest of the process's groups and their visible
   ancestors allows, or INFINITY. `root` comes before every path, and is "" but in a test. */
double cgroup_cpu_quota(const char *root);
/* This does the same for the number of threads. */
double cgroup_thread_limit(const char *root);

#endif
